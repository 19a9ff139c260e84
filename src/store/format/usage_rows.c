#include "usage_rows.h"

#include "drilltop/base/bytes.h"

/* Recordings hold these numbers. Time, task, flags and span are where samples have them. */
enum {
    USAGE_COLUMN_RSS = 2,
    USAGE_COLUMN_THREADS = 4,
    USAGE_COLUMN_GROWTH = 1,
    USAGE_COLUMN_AMOUNTS = 7,
    USAGE_COLUMN_SHARED = 14,
};

G_STATIC_ASSERT(USAGE_COLUMN_AMOUNTS + AMOUNT_COUNT == USAGE_COLUMN_SHARED);

/* Keeps sums over any number of rows far from overflow, whatever a file claims. */
#define MAX_RSS_BYTES (INT64_C(1) << 50)

void usage_rows_append(Rows *rows, const Usage *usage, uint32_t task)
{
    uint64_t row[COLUMN_COUNT] = {
        [COLUMN_TIME] = usage->range.from_ns,
        /* In KiB, since the codec's common step does not survive the zigzag. */
        [USAGE_COLUMN_GROWTH] = zigzag_encode((uint64_t)(usage->growth_bytes / 1024)),
        [USAGE_COLUMN_RSS] = usage->rss_bytes / 1024,
        [USAGE_COLUMN_SHARED] = usage->shared_bytes / 1024,
        [COLUMN_TASK] = task,
        [USAGE_COLUMN_THREADS] = usage->threads,
        [COLUMN_FLAGS] = usage->flags,
        [COLUMN_SPAN] = range_length_ns(usage->range),
    };
    memcpy(&row[USAGE_COLUMN_AMOUNTS], usage->amounts, sizeof usage->amounts);
    rows_append(rows, row);
}

Chunk *usage_rows_encode(Rows *rows, uint32_t segment)
{
    const bool keyframe = (rows->columns[COLUMN_FLAGS][0] & USAGE_KEYFRAME) != 0;
    return rows_encode(
        rows, (ChunkInfo){CHUNK_USAGE, keyframe ? CHUNK_STARTS_KEYFRAME : 0, segment, {0}});
}

void usage_rows_visit(const Rows *rows, const Dictionary *dictionary, uint64_t from_ns,
                      UsageVisitor visit, void *user)
{
    const uint64_t *const *columns = rows->columns;
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t time_ns = MIN(columns[COLUMN_TIME][i], MAX_TIME_NS);
        const int64_t growth_kib = (int64_t)zigzag_decode(columns[USAGE_COLUMN_GROWTH][i]);
        Usage usage = {
            .range = {time_ns, time_ns + MIN(columns[COLUMN_SPAN][i], MAX_TIME_NS - time_ns)},
            .growth_bytes = CLAMP(growth_kib, -MAX_RSS_BYTES / 1024, MAX_RSS_BYTES / 1024) * 1024,
            .rss_bytes = MIN(columns[USAGE_COLUMN_RSS][i], MAX_RSS_BYTES / 1024) * 1024,
            .threads = (uint32_t)columns[USAGE_COLUMN_THREADS][i],
            .flags = (uint32_t)columns[COLUMN_FLAGS][i],
            .shared_bytes = MIN(columns[USAGE_COLUMN_SHARED][i], MAX_RSS_BYTES / 1024) * 1024,
        };
        for (size_t amount = 0; amount < AMOUNT_COUNT; amount++)
            usage.amounts[amount] = columns[USAGE_COLUMN_AMOUNTS + amount][i];
        const uint64_t task = columns[COLUMN_TASK][i];
        const bool known = task < dictionary_task_count(dictionary);
        if (usage.range.to_ns >= from_ns)
            visit(&usage, dictionary_task(dictionary, known ? (uint32_t)task : 0), user);
    }
}

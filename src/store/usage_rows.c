#include "usage_rows.h"

#include "drilltop/base/bytes.h"
#include "drilltop/base/idmap.h"

/* Recordings hold these numbers. Time, task, flags and span are where samples have them. */
enum {
    USAGE_COLUMN_RSS = 2,
    USAGE_COLUMN_THREADS = 4,
    USAGE_COLUMN_GROWTH = 1,
    USAGE_COLUMN_AMOUNTS = 7,
};

G_STATIC_ASSERT(USAGE_COLUMN_AMOUNTS + AMOUNT_COUNT == 13);

/* Keeps sums over any number of rows far from overflow, whatever a file claims. */
#define MAX_RSS_BYTES (INT64_C(1) << 50)

void usage_rows_append(Rows *rows, const Usage *usage, uint32_t task)
{
    uint64_t row[ROWS_MAX_COLUMNS] = {
        [COLUMN_TIME] = usage->range.from_ns,
        /* In KiB, since the codec's common step does not survive the zigzag. */
        [USAGE_COLUMN_GROWTH] = zigzag_encode((uint64_t)(usage->growth_bytes / 1024)),
        [USAGE_COLUMN_RSS] = usage->rss_bytes / 1024,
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
    const bool roll_call = (rows->columns[COLUMN_FLAGS][0] & USAGE_ROLL_CALL) != 0;
    return rows_encode(rows,
                       (ChunkLabel){CHUNK_USAGE, roll_call ? LABEL_ROLL_CALL : 0, segment, {0}});
}

void usage_rows_visit(const Rows *rows, const Dictionary *dictionary, UsageVisitor visit,
                      void *user)
{
    uint64_t *const *columns = rows->columns;
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t time_ns = MIN(columns[COLUMN_TIME][i], MAX_TIME_NS);
        const int64_t growth_kib = (int64_t)zigzag_decode(columns[USAGE_COLUMN_GROWTH][i]);
        Usage usage = {
            .range = {time_ns, time_ns + MIN(columns[COLUMN_SPAN][i], MAX_TIME_NS - time_ns)},
            .growth_bytes = CLAMP(growth_kib, -MAX_RSS_BYTES / 1024, MAX_RSS_BYTES / 1024) * 1024,
            .rss_bytes = MIN(columns[USAGE_COLUMN_RSS][i], MAX_RSS_BYTES / 1024) * 1024,
            .threads = (uint32_t)columns[USAGE_COLUMN_THREADS][i],
            .flags = (uint32_t)columns[COLUMN_FLAGS][i],
        };
        for (size_t amount = 0; amount < AMOUNT_COUNT; amount++)
            usage.amounts[amount] = columns[USAGE_COLUMN_AMOUNTS + amount][i];
        const uint64_t task = columns[COLUMN_TASK][i];
        const bool known = task < dictionary_task_count(dictionary);
        visit(&usage, dictionary_task(dictionary, known ? (uint32_t)task : 0), user);
    }
}

/* A task lasts only while it is visited, so one scan finds the last rows and a second copies. */
typedef struct {
    uint64_t time_ns;
    UsageVisitor visit; /* NULL in the first scan */
    void *user;
    IdMap ids;
    GArray *last_rows; /* of uint64_t, by id */
    uint64_t row;
    uint32_t first_flag;
} StateCopy;

static void copy_if_last(const Usage *usage, const Task *task, void *user)
{
    StateCopy *copy = user;
    if (usage->range.to_ns > copy->time_ns)
        return;
    const uint32_t id =
        idmap_intern(&copy->ids, task->start_ns, (uint32_t)task->pid, copy->ids.count + 1);
    g_array_set_size(copy->last_rows, copy->ids.count + 1);
    uint64_t *last_row = &g_array_index(copy->last_rows, uint64_t, id);
    copy->row++;
    if (copy->visit == NULL) {
        *last_row = copy->row;
    } else if (*last_row == copy->row && (usage->flags & USAGE_EXITED) == 0) {
        const Usage state = {
            .range = {copy->time_ns, copy->time_ns},
            .rss_bytes = usage->rss_bytes,
            .threads = usage->threads,
            .flags = (usage->flags & ~(uint32_t)USAGE_ROLL_CALL) | copy->first_flag,
        };
        copy->first_flag = 0;
        copy->visit(&state, task, copy->user);
    }
}

void usage_copy_state(Store *store, uint64_t time_ns, UsageVisitor visit, void *user)
{
    g_autoptr(GArray) last_rows = g_array_new(false, true, sizeof(uint64_t));
    StateCopy copy = {.time_ns = time_ns, .last_rows = last_rows, .first_flag = USAGE_ROLL_CALL};
    store_each_usage(store, (TimeRange){time_ns, time_ns + 1}, copy_if_last, &copy);
    copy.visit = visit;
    copy.user = user;
    copy.row = 0;
    store_each_usage(store, (TimeRange){time_ns, time_ns + 1}, copy_if_last, &copy);
    idmap_clear(&copy.ids);
}

typedef struct {
    TimeRange range;
    UsageVisitor visit;
    void *user;
} RangeCopy;

static void copy_part(const Usage *usage, const Task *task, void *user)
{
    const RangeCopy *copy = user;
    Usage part = *usage;
    if (usage_cut(&part, copy->range))
        copy->visit(&part, task, copy->user);
}

void usage_copy_range(Store *store, TimeRange range, UsageVisitor visit, void *user)
{
    store_each_usage(store, range, copy_part, &(RangeCopy){range, visit, user});
}

#include "drilltop/sampler/batch.h"

#include <stdlib.h>
#include <string.h>

#include "drilltop/base/bulk.h"

#define MIN_CAPACITY_BYTES ((size_t)128 * 1024)
#define QUIET_ROUNDS 4
#define CACHE_LINE_BYTES 64
/* The far end of a stack copy is mostly the environment, which nothing reads. */
#define MAX_PREFETCH_BYTES 3072
#define ENDS_AHEAD 3

typedef struct {
    uint64_t time_ns;
    uint64_t period; /* of a sample */
    size_t offset;
    const RecordSource *source;
    uint32_t size_bytes;
    bool is_gap;
} BatchEntry;

struct Batch {
    GArray *entries;
    uint8_t *bytes;
    size_t used_bytes;
    size_t capacity_bytes;
    uint32_t quiet_rounds;
    bool has_side_band;
};

Batch *batch_new(void)
{
    Batch *batch = g_new0(Batch, 1);
    batch->entries = g_array_new(false, false, sizeof(BatchEntry));
    batch->capacity_bytes = MIN_CAPACITY_BYTES;
    batch->bytes = bulk_new(batch->capacity_bytes, 1);
    return batch;
}

void batch_free(Batch *batch)
{
    g_array_unref(batch->entries);
    free(batch->bytes);
    g_free(batch);
}

static void resize(Batch *batch, size_t capacity_bytes)
{
    batch->capacity_bytes = capacity_bytes;
    batch->bytes = bulk_renew(batch->bytes, batch->used_bytes, capacity_bytes, 1);
}

void batch_reset(Batch *batch)
{
    /* Shrink slowly, so that a short lull does not make the next burst fault its pages in again. */
    const bool quiet = batch->capacity_bytes > 8 * MAX(batch->used_bytes, MIN_CAPACITY_BYTES);
    batch->quiet_rounds = quiet ? batch->quiet_rounds + 1 : 0;
    batch->used_bytes = 0;
    if (batch->quiet_rounds > QUIET_ROUNDS)
        resize(batch, batch->capacity_bytes / 2);
    batch->has_side_band = false;
    g_array_set_size(batch->entries, 0);
}

/* Returns room for the next entry's bytes. */
static void *reserve(Batch *batch)
{
    if (batch->capacity_bytes - batch->used_bytes <= RECORD_MAX_BYTES)
        resize(batch, 2 * batch->capacity_bytes);
    return batch->bytes + batch->used_bytes;
}

static void commit(Batch *batch, BatchEntry entry, size_t size_bytes)
{
    entry.offset = batch->used_bytes;
    entry.size_bytes = (uint32_t)(size_bytes + 7) & ~7U;
    g_array_append_val(batch->entries, entry);
    batch->used_bytes += entry.size_bytes;
}

void batch_add_record(Batch *batch, const RecordSource *source, const void *bytes,
                      const Record *decoded)
{
    const uint64_t period = decoded->type == PERF_RECORD_SAMPLE ? decoded->sample.period : 0;
    batch->has_side_band |= source->profile == SOURCE_SIDE_BAND;
    commit(batch, (BatchEntry){decoded->time_ns, period, .source = source},
           record_compact(bytes, decoded, reserve(batch)));
}

void batch_add_gap(Batch *batch, const RecordSource *source, Gap gap)
{
    memcpy(reserve(batch), &gap, sizeof gap);
    commit(batch, (BatchEntry){gap.range.from_ns, .source = source, .is_gap = true}, sizeof gap);
}

size_t batch_size_bytes(const Batch *batch)
{
    return batch->used_bytes + batch->entries->len * sizeof(BatchEntry);
}

bool batch_has_side_band(const Batch *batch)
{
    return batch->has_side_band;
}

static int compare_offsets(const void *left, const void *right)
{
    const BatchEntry *a = left;
    const BatchEntry *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int compare_entries(const void *left, const void *right)
{
    const BatchEntry *a = left;
    const BatchEntry *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return compare_offsets(a, b);
}

static void visit_entry(const Batch *batch, const BatchEntry *entry, BatchVisitor visit, void *user)
{
    const void *bytes = batch->bytes + entry->offset;
    Record record;
    if (entry->is_gap) {
        visit(entry->source, NULL, bytes, user);
    } else if (record_decode(&entry->source->attr, bytes, batch->used_bytes - entry->offset,
                             &record)) {
        record.time_ns = entry->time_ns;
        if (record.type == PERF_RECORD_SAMPLE)
            record.sample.period = entry->period;
        visit(entry->source, &record, NULL, user);
    }
}

/* Unwinding reads a stack copy one dependent word at a time, each of which would miss the cache. */
static void prefetch_entry(const Batch *batch, const BatchEntry *entry)
{
    const size_t size_bytes = MIN(entry->size_bytes, MAX_PREFETCH_BYTES);
    for (size_t offset = 0; offset < size_bytes; offset += CACHE_LINE_BYTES)
        __builtin_prefetch(batch->bytes + entry->offset + offset);
}

static void prefetch_ends(const Batch *batch, const BatchEntry *entry)
{
    __builtin_prefetch(batch->bytes + entry->offset);
    __builtin_prefetch(batch->bytes + entry->offset + entry->size_bytes - 1);
}

void batch_replay(Batch *batch, BatchVisitor visit, void *user)
{
    g_array_sort(batch->entries, compare_entries);
    for (guint i = 0; i < batch->entries->len; i++) {
        if (i + ENDS_AHEAD < batch->entries->len)
            prefetch_ends(batch, &g_array_index(batch->entries, BatchEntry, i + ENDS_AHEAD));
        if (i + 1 < batch->entries->len)
            prefetch_entry(batch, &g_array_index(batch->entries, BatchEntry, i + 1));
        visit_entry(batch, &g_array_index(batch->entries, BatchEntry, i), visit, user);
    }
}

void batch_release(Batch *batch, uint64_t until_ns, size_t keep_bytes, BatchVisitor visit,
                   void *user)
{
    g_array_sort(batch->entries, compare_entries);
    guint count = 0;
    for (size_t left_bytes = batch_size_bytes(batch); count < batch->entries->len; count++) {
        const BatchEntry *entry = &g_array_index(batch->entries, BatchEntry, count);
        if (entry->time_ns > until_ns && left_bytes <= keep_bytes)
            break;
        visit_entry(batch, entry, visit, user);
        left_bytes -= entry->size_bytes + sizeof *entry;
    }
    g_array_remove_range(batch->entries, 0, count);
    g_array_sort(batch->entries, compare_offsets);
    batch->used_bytes = 0;
    for (guint i = 0; i < batch->entries->len; i++) {
        BatchEntry *entry = &g_array_index(batch->entries, BatchEntry, i);
        memmove(batch->bytes + batch->used_bytes, batch->bytes + entry->offset, entry->size_bytes);
        entry->offset = batch->used_bytes;
        batch->used_bytes += entry->size_bytes;
    }
}

#include "rollup_merger.h"

#include "../format/rollup_rows.h"
#include "../format/seal.h"
#include "drilltop/base/memory_limit.h"

#define FAN_IN 4
#define LEVELS 6
/* Past this, segments have too little in common for merged rollups to be worth the memory. */
#define MAX_HELD_BYTES memory_share(UINT64_C(8) << 20, 32)

G_STATIC_ASSERT(LEVELS <= MAX_SEGMENT_MERGED_ROLLUPS);

/* A segment's rollups, or a merged rollup. */
typedef struct {
    uint32_t first;
    MergedRollupSeal seal; /* `chunks` is 0 unless it has been sent as a merged rollup */
    GPtrArray *rollups;
} MergeInput;

struct RollupMerger {
    ChunkSink sink;
    void *user;
    LabelSets *sets;
    MergeInput inputs[LEVELS][FAN_IN];
    uint32_t counts[LEVELS];
};

RollupMerger *rollup_merger_new(LabelSets *sets, ChunkSink sink, void *user)
{
    RollupMerger *merger = g_new0(RollupMerger, 1);
    merger->sink = sink;
    merger->user = user;
    merger->sets = sets;
    return merger;
}

static void empty_level(RollupMerger *merger, uint32_t level)
{
    while (merger->counts[level] > 0)
        g_ptr_array_unref(merger->inputs[level][--merger->counts[level]].rollups);
}

void rollup_merger_reset(RollupMerger *merger)
{
    for (uint32_t level = 0; level < LEVELS; level++)
        empty_level(merger, level);
}

void rollup_merger_free(RollupMerger *merger)
{
    rollup_merger_reset(merger);
    g_free(merger);
}

/* Reads an input's rows, one chunk at a time. */
typedef struct {
    const GPtrArray *chunks;
    guint next_chunk;
    RollupRow *rows;
    uint32_t count;
    uint32_t at;
} RowCursor;

typedef struct {
    RowCursor cursors[FAN_IN];
    LabelSets *sets;
    Rows decoded;
    uint64_t rows_in;
    uint64_t rows_out;
} RowMerge;

/* NULL past its last. */
static const ChunkInfo *next_chunk_info(const RowCursor *cursor)
{
    return cursor->next_chunk < cursor->chunks->len
               ? chunk_info(cursor->chunks->pdata[cursor->next_chunk])
               : NULL;
}

/* The next row of that profile, or NULL. */
static inline const RollupRow *peek(RowMerge *merge, RowCursor *cursor, uint8_t profile)
{
    while (cursor->at == cursor->count) {
        if (next_chunk_info(cursor) == NULL || next_chunk_info(cursor)->profile != profile)
            return NULL;
        rows_decode(&merge->decoded, cursor->chunks->pdata[cursor->next_chunk++]);
        cursor->at = 0;
        cursor->count = merge->decoded.count;
        cursor->rows = g_renew(RollupRow, cursor->rows, cursor->count);
        for (uint32_t i = 0; i < cursor->count; i++)
            cursor->rows[i] = rollup_row_at(&merge->decoded, i, merge->sets);
        merge->rows_in += cursor->count;
    }
    return &cursor->rows[cursor->at];
}

/* Takes the rows with the least key from all inputs. False where none is left. */
static bool take_least(RowMerge *merge, uint8_t profile, RollupRow *sum)
{
    RowCursor *holders[FAN_IN];
    size_t count = 0;
    for (RowCursor *cursor = merge->cursors; cursor < merge->cursors + FAN_IN; cursor++) {
        const RollupRow *row = peek(merge, cursor, profile);
        const int order = row == NULL ? 1 : count == 0 ? -1 : rollup_row_compare(row, sum);
        if (order < 0) {
            *sum = *row;
            count = 0;
        } else if (order == 0) {
            rollup_row_add(sum, row);
        }
        if (order <= 0)
            holders[count++] = cursor;
    }
    for (size_t i = 0; i < count; i++)
        holders[i]->at++;
    return count > 0;
}

static void merge_profile(RowMerge *merge, uint8_t profile, MergeInput *merged)
{
    RollupEncoder encoder = {
        {CHUNK_MERGED_ROLLUP, profile, merged->first}, merged->rollups, merge->sets};
    for (size_t i = 0; i < FAN_IN; i++) {
        const ChunkInfo *info = next_chunk_info(&merge->cursors[i]);
        if (info != NULL && info->profile == profile)
            encoder.info.range = range_union(encoder.info.range, info->range);
    }
    for (RollupRow sum; take_least(merge, profile, &sum); merge->rows_out++)
        rollup_encoder_add(&encoder, &sum);
    rollup_encoder_finish(&encoder);
}

static void send(const RollupMerger *merger, MergeInput *merged)
{
    for (guint i = 0; i < merged->rollups->len; i++)
        merger->sink(merged->rollups->pdata[i], merger->user);
    merged->seal.chunks = merged->rollups->len;
    merged->seal.chunks_so_far += merged->rollups->len;
    g_autoptr(Chunk) seal = merged_rollup_seal_encode(&merged->seal, merged->first);
    merger->sink(seal, merger->user);
}

static MergeInput merge_inputs(const RollupMerger *merger, const MergeInput *inputs)
{
    MergeInput merged = {
        inputs[0].first,
        {inputs[FAN_IN - 1].seal.last, .chunks_so_far = inputs[0].seal.chunks_so_far},
        chunk_list_new()};
    RowMerge merge = {.sets = merger->sets};
    for (size_t i = 0; i < FAN_IN; i++) {
        merge.cursors[i].chunks = inputs[i].rollups;
        merged.seal.segments += inputs[i].seal.segments;
    }
    for (uint8_t profile = 0; profile < WRITER_MAX_PROFILES; profile++)
        merge_profile(&merge, profile, &merged);
    for (size_t i = 0; i < FAN_IN; i++)
        g_free(merge.cursors[i].rows);
    rows_clear(&merge.decoded);

    /* One that saves a reader less than a quarter is not worth its room in the file. */
    if (merge.rows_out * 4 <= merge.rows_in * 3)
        send(merger, &merged);
    return merged;
}

static uint64_t held_bytes(const RollupMerger *merger)
{
    uint64_t size_bytes = 0;
    for (uint32_t level = 0; level < LEVELS; level++) {
        for (uint32_t i = 0; i < merger->counts[level]; i++) {
            const GPtrArray *rollups = merger->inputs[level][i].rollups;
            for (guint j = 0; j < rollups->len; j++)
                size_bytes += chunk_memory_bytes(rollups->pdata[j]);
        }
    }
    return size_bytes;
}

void rollup_merger_add(RollupMerger *merger, uint32_t segment, GPtrArray *rollups)
{
    MergeInput input = {segment, {segment, .segments = 1}, g_ptr_array_ref(rollups)};
    for (uint32_t level = 0; level < LEVELS; level++) {
        merger->inputs[level][merger->counts[level]++] = input;
        if (merger->counts[level] < FAN_IN) {
            if (held_bytes(merger) > MAX_HELD_BYTES)
                rollup_merger_reset(merger);
            return;
        }
        input = merge_inputs(merger, merger->inputs[level]);
        empty_level(merger, level);
    }
    g_ptr_array_unref(input.rollups);
}

#include "rollup_merger.h"

#include "../format/rollup_rows.h"
#include "../format/seal.h"
#include "drilltop/base/memory_limit.h"

#define MEMBERS 4
#define LEVELS 6
/* Past this, segments have too little in common for merged rollups to be worth the memory. */
#define MAX_HELD_BYTES memory_share(UINT64_C(8) << 20, 32)

G_STATIC_ASSERT(LEVELS <= MAX_SEGMENT_MERGED_ROLLUPS);

/* A segment's sums, or a merged rollup. */
typedef struct {
    uint32_t first;
    MergedRollupSeal seal; /* `chunks` is 0 unless it has been sent as a merged rollup */
    GPtrArray *sums;
} MergeInput;

struct RollupMerger {
    ChunkSink sink;
    void *user;
    LabelSets *sets;
    MergeInput members[LEVELS][MEMBERS];
    uint32_t counts[LEVELS];
};

RollupMerger *rollup_merger_new(LabelSets *sets, ChunkSink sink, void *user)
{
    RollupMerger *rollup_merger = g_new0(RollupMerger, 1);
    rollup_merger->sink = sink;
    rollup_merger->user = user;
    rollup_merger->sets = sets;
    return rollup_merger;
}

static void empty_level(RollupMerger *rollup_merger, uint32_t level)
{
    while (rollup_merger->counts[level] > 0)
        g_ptr_array_unref(rollup_merger->members[level][--rollup_merger->counts[level]].sums);
}

void rollup_merger_reset(RollupMerger *rollup_merger)
{
    for (uint32_t level = 0; level < LEVELS; level++)
        empty_level(rollup_merger, level);
}

void rollup_merger_free(RollupMerger *rollup_merger)
{
    rollup_merger_reset(rollup_merger);
    g_free(rollup_merger);
}

/* Reads a member's rows, one chunk at a time. */
typedef struct {
    const GPtrArray *chunks;
    guint next_chunk;
    RollupRow *rows;
    uint32_t count;
    uint32_t at;
} RowCursor;

typedef struct {
    RowCursor sources[MEMBERS];
    LabelSets *sets;
    Rows decoded;
    GByteArray *scratch;
    uint64_t rows_in;
    uint64_t rows_out;
} RowMerge;

/* NULL past its last. */
static const ChunkInfo *coming_label(const RowCursor *source)
{
    return source->next_chunk < source->chunks->len
               ? chunk_info(source->chunks->pdata[source->next_chunk])
               : NULL;
}

/* The source's next row of that profile, or NULL. */
static inline const RollupRow *peek(RowMerge *merger, RowCursor *source, uint8_t profile)
{
    while (source->at == source->count) {
        if (coming_label(source) == NULL || coming_label(source)->profile != profile)
            return NULL;
        rows_decode(&merger->decoded, source->chunks->pdata[source->next_chunk++], merger->scratch);
        source->at = 0;
        source->count = merger->decoded.count;
        source->rows = g_renew(RollupRow, source->rows, source->count);
        for (uint32_t i = 0; i < source->count; i++)
            source->rows[i] = rollup_row_at(&merger->decoded, i, merger->sets);
        merger->rows_in += source->count;
    }
    return &source->rows[source->at];
}

/* Takes the rows with the least key from all sources. False where none is left. */
static bool take_least(RowMerge *merger, uint8_t profile, RollupRow *sum)
{
    RowCursor *holders[MEMBERS];
    size_t count = 0;
    for (RowCursor *source = merger->sources; source < merger->sources + MEMBERS; source++) {
        const RollupRow *row = peek(merger, source, profile);
        const int order = row == NULL ? 1 : count == 0 ? -1 : rollup_row_compare(row, sum);
        if (order < 0) {
            *sum = *row;
            count = 0;
        } else if (order == 0) {
            rollup_row_add(sum, row);
        }
        if (order <= 0)
            holders[count++] = source;
    }
    for (size_t i = 0; i < count; i++)
        holders[i]->at++;
    return count > 0;
}

static void merge_profile(RowMerge *merger, uint8_t profile, MergeInput *merged_rollup)
{
    RollupEncoder encoder = {
        {CHUNK_MERGED_ROLLUP, profile, merged_rollup->first}, merged_rollup->sums, merger->sets};
    for (size_t i = 0; i < MEMBERS; i++) {
        const ChunkInfo *label = coming_label(&merger->sources[i]);
        if (label != NULL && label->profile == profile)
            encoder.label.range = range_union(encoder.label.range, label->range);
    }
    for (RollupRow sum; take_least(merger, profile, &sum); merger->rows_out++)
        rollup_encoder_add(&encoder, &sum);
    rollup_encoder_finish(&encoder);
}

static void send(const RollupMerger *rollup_merger, MergeInput *merged_rollup)
{
    for (guint i = 0; i < merged_rollup->sums->len; i++)
        rollup_merger->sink(merged_rollup->sums->pdata[i], rollup_merger->user);
    merged_rollup->seal.chunks = merged_rollup->sums->len;
    merged_rollup->seal.chunks_so_far += merged_rollup->sums->len;
    g_autoptr(Chunk) seal = merged_rollup_seal_encode(&merged_rollup->seal, merged_rollup->first);
    rollup_merger->sink(seal, rollup_merger->user);
}

static MergeInput merged_rollup_up(const RollupMerger *rollup_merger, const MergeInput *members)
{
    MergeInput merged_rollup = {
        members[0].first,
        {members[MEMBERS - 1].seal.last, .chunks_so_far = members[0].seal.chunks_so_far},
        chunk_list_new()};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    RowMerge merger = {.sets = rollup_merger->sets, .scratch = scratch};
    for (size_t i = 0; i < MEMBERS; i++) {
        merger.sources[i].chunks = members[i].sums;
        merged_rollup.seal.segments += members[i].seal.segments;
    }
    for (uint8_t profile = 0; profile < WRITER_MAX_PROFILES; profile++)
        merge_profile(&merger, profile, &merged_rollup);
    for (size_t i = 0; i < MEMBERS; i++)
        g_free(merger.sources[i].rows);
    rows_clear(&merger.decoded);

    /* One that saves a reader less than a quarter is not worth its room in the file. */
    if (merger.rows_out * 4 <= merger.rows_in * 3)
        send(rollup_merger, &merged_rollup);
    return merged_rollup;
}

static uint64_t held_bytes(const RollupMerger *rollup_merger)
{
    uint64_t size_bytes = 0;
    for (uint32_t level = 0; level < LEVELS; level++) {
        for (uint32_t i = 0; i < rollup_merger->counts[level]; i++) {
            const GPtrArray *sums = rollup_merger->members[level][i].sums;
            for (guint j = 0; j < sums->len; j++)
                size_bytes += chunk_memory_bytes(sums->pdata[j]);
        }
    }
    return size_bytes;
}

void rollup_merger_add(RollupMerger *rollup_merger, uint32_t segment, GPtrArray *sums)
{
    MergeInput member = {segment, {segment, .segments = 1}, g_ptr_array_ref(sums)};
    for (uint32_t level = 0; level < LEVELS; level++) {
        rollup_merger->members[level][rollup_merger->counts[level]++] = member;
        if (rollup_merger->counts[level] < MEMBERS) {
            if (held_bytes(rollup_merger) > MAX_HELD_BYTES)
                rollup_merger_reset(rollup_merger);
            return;
        }
        member = merged_rollup_up(rollup_merger, rollup_merger->members[level]);
        empty_level(rollup_merger, level);
    }
    g_ptr_array_unref(member.sums);
}

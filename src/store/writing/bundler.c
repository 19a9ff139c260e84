#include "bundler.h"

#include "../format/seal.h"
#include "../format/sum_rows.h"
#include "drilltop/base/memory_limit.h"

#define MEMBERS 4
#define LEVELS 6
/* Past this, segments have too little in common for bundles to be worth the memory. */
#define MAX_HELD_BYTES memory_share(UINT64_C(8) << 20, 32)

G_STATIC_ASSERT(LEVELS <= MAX_SEGMENT_BUNDLES);

/* A segment's sums, or a bundle. */
typedef struct {
    uint32_t first;
    BundleSeal seal; /* `chunks` is 0 unless it has been sent as a bundle */
    GPtrArray *sums;
} Member;

struct Bundler {
    ChunkSink sink;
    void *user;
    LabelSets *sets;
    Member members[LEVELS][MEMBERS];
    uint32_t counts[LEVELS];
};

Bundler *bundler_new(LabelSets *sets, ChunkSink sink, void *user)
{
    Bundler *bundler = g_new0(Bundler, 1);
    bundler->sink = sink;
    bundler->user = user;
    bundler->sets = sets;
    return bundler;
}

static void empty_level(Bundler *bundler, uint32_t level)
{
    while (bundler->counts[level] > 0)
        g_ptr_array_unref(bundler->members[level][--bundler->counts[level]].sums);
}

void bundler_reset(Bundler *bundler)
{
    for (uint32_t level = 0; level < LEVELS; level++)
        empty_level(bundler, level);
}

void bundler_free(Bundler *bundler)
{
    bundler_reset(bundler);
    g_free(bundler);
}

/* Reads a member's rows, one chunk at a time. */
typedef struct {
    const GPtrArray *chunks;
    guint next_chunk;
    SumRow *rows;
    uint32_t count;
    uint32_t at;
} Source;

typedef struct {
    Source sources[MEMBERS];
    LabelSets *sets;
    Rows decoded;
    GByteArray *scratch;
    uint64_t rows_in;
    uint64_t rows_out;
} Merger;

/* NULL past its last. */
static const ChunkLabel *coming_label(const Source *source)
{
    return source->next_chunk < source->chunks->len
               ? chunk_label(source->chunks->pdata[source->next_chunk])
               : NULL;
}

/* The source's next row of that profile, or NULL. */
static inline const SumRow *peek(Merger *merger, Source *source, uint8_t profile)
{
    while (source->at == source->count) {
        if (coming_label(source) == NULL || coming_label(source)->profile != profile)
            return NULL;
        rows_decode(&merger->decoded, source->chunks->pdata[source->next_chunk++], merger->scratch);
        source->at = 0;
        source->count = merger->decoded.count;
        source->rows = g_renew(SumRow, source->rows, source->count);
        for (uint32_t i = 0; i < source->count; i++)
            source->rows[i] = sum_row_at(&merger->decoded, i, merger->sets);
        merger->rows_in += source->count;
    }
    return &source->rows[source->at];
}

/* Takes the rows with the least key from all sources. False where none is left. */
static bool take_least(Merger *merger, uint8_t profile, SumRow *sum)
{
    Source *holders[MEMBERS];
    size_t count = 0;
    for (Source *source = merger->sources; source < merger->sources + MEMBERS; source++) {
        const SumRow *row = peek(merger, source, profile);
        const int order = row == NULL ? 1 : count == 0 ? -1 : sum_row_compare(row, sum);
        if (order < 0) {
            *sum = *row;
            count = 0;
        } else if (order == 0) {
            sum_row_add(sum, row);
        }
        if (order <= 0)
            holders[count++] = source;
    }
    for (size_t i = 0; i < count; i++)
        holders[i]->at++;
    return count > 0;
}

static void merge_profile(Merger *merger, uint8_t profile, Member *bundle)
{
    SumEncoder encoder = {{CHUNK_BUNDLE, profile, bundle->first}, bundle->sums, merger->sets};
    for (size_t i = 0; i < MEMBERS; i++) {
        const ChunkLabel *label = coming_label(&merger->sources[i]);
        if (label != NULL && label->profile == profile)
            encoder.label.range = range_union(encoder.label.range, label->range);
    }
    for (SumRow sum; take_least(merger, profile, &sum); merger->rows_out++)
        sum_encoder_add(&encoder, &sum);
    sum_encoder_finish(&encoder);
}

static void send(const Bundler *bundler, Member *bundle)
{
    for (guint i = 0; i < bundle->sums->len; i++)
        bundler->sink(bundle->sums->pdata[i], bundler->user);
    bundle->seal.chunks = bundle->sums->len;
    bundle->seal.chunks_so_far += bundle->sums->len;
    g_autoptr(Chunk) seal = bundle_seal_encode(&bundle->seal, bundle->first);
    bundler->sink(seal, bundler->user);
}

static Member bundle_up(const Bundler *bundler, const Member *members)
{
    Member bundle = {
        members[0].first,
        {members[MEMBERS - 1].seal.last, .chunks_so_far = members[0].seal.chunks_so_far},
        chunk_list_new()};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    Merger merger = {.sets = bundler->sets, .scratch = scratch};
    for (size_t i = 0; i < MEMBERS; i++) {
        merger.sources[i].chunks = members[i].sums;
        bundle.seal.segments += members[i].seal.segments;
    }
    for (uint8_t profile = 0; profile < WRITER_MAX_PROFILES; profile++)
        merge_profile(&merger, profile, &bundle);
    for (size_t i = 0; i < MEMBERS; i++)
        g_free(merger.sources[i].rows);
    rows_clear(&merger.decoded);

    /* One that saves a reader less than a quarter is not worth its room in the file. */
    if (merger.rows_out * 4 <= merger.rows_in * 3)
        send(bundler, &bundle);
    return bundle;
}

static uint64_t held_bytes(const Bundler *bundler)
{
    uint64_t size_bytes = 0;
    for (uint32_t level = 0; level < LEVELS; level++) {
        for (uint32_t i = 0; i < bundler->counts[level]; i++) {
            const GPtrArray *sums = bundler->members[level][i].sums;
            for (guint j = 0; j < sums->len; j++)
                size_bytes += chunk_memory_bytes(sums->pdata[j]);
        }
    }
    return size_bytes;
}

void bundler_add(Bundler *bundler, uint32_t segment, GPtrArray *sums)
{
    Member member = {segment, {segment, .segments = 1}, g_ptr_array_ref(sums)};
    for (uint32_t level = 0; level < LEVELS; level++) {
        bundler->members[level][bundler->counts[level]++] = member;
        if (bundler->counts[level] < MEMBERS) {
            if (held_bytes(bundler) > MAX_HELD_BYTES)
                bundler_reset(bundler);
            return;
        }
        member = bundle_up(bundler, bundler->members[level]);
        empty_level(bundler, level);
    }
    g_ptr_array_unref(member.sums);
}

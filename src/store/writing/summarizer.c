#include "summarizer.h"

#include <math.h>

#include "../format/decode.h"
#include "../format/meta.h"
#include "../format/sample_rows.h"
#include "../format/seal.h"
#include "../format/sum_rows.h"
#include "../format/watermark.h"
#include "bundler.h"
#include "drilltop/base/idmap.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/store/writer.h"
#include "outline.h"

/*
 * Names that come after the sums make them stale, so a segment waits for the watermark to pass it,
 * unless this much is waiting.
 */
#define MAX_WAITING_BYTES memory_share(UINT64_C(16) << 20, 32)
/* A file with one segment whose samples take less than this is quick to read without sums. */
#define WORTH_SUMMING_BYTES (UINT64_C(256) << 10)
/* Past this many, the next segment starts a new outline. */
#define MAX_LABEL_SETS 16384

typedef struct {
    uint32_t id;
    uint64_t over_ns; /* the latest time that the file had reached while it was the newest */
    uint64_t memory_bytes;
    uint64_t sample_bytes;
    ChunkCounts counts;
    GPtrArray *chunks;
} Waiting;

struct Summarizer {
    ChunkSink sink;
    void *user;
    GQueue waiting; /* by rising id */
    uint64_t waiting_bytes;
    uint64_t next_id; /* segments before it have begun */
    uint64_t latest_ns;
    json_t *meta; /* the latest, which describes every profile */
    uint64_t watermark_ns;
    Outline *outline;
    LabelSets sets; /* by the outline's ids of strings */
    Bundler *bundler;
};

typedef struct {
    SumRow row;
    /* Of the weights less the first, so that equal weights have no rounding error. */
    uint64_t first_weight;
    double squares;
} Sum;

Summarizer *summarizer_new(ChunkSink sink, void *user)
{
    Summarizer *summarizer = g_new0(Summarizer, 1);
    summarizer->sink = sink;
    summarizer->user = user;
    summarizer->bundler = bundler_new(&summarizer->sets, sink, user);
    return summarizer;
}

static void waiting_free(gpointer user)
{
    Waiting *segment = user;
    g_ptr_array_unref(segment->chunks);
    g_free(segment);
}

void summarizer_free(Summarizer *summarizer)
{
    g_queue_clear_full(&summarizer->waiting, waiting_free);
    g_clear_pointer(&summarizer->outline, outline_free);
    bundler_free(summarizer->bundler);
    label_sets_clear(&summarizer->sets);
    json_decref(summarizer->meta);
    g_free(summarizer);
}

static uint32_t find_label_set(Summarizer *summarizer, const Profile *profile,
                               const SampleBlock *block, size_t index)
{
    LabelSet set = {block->thinned[index]};
    for (uint32_t i = 0; i < PROFILE_MAX_LABELS && profile->labels[i].name != NULL; i++) {
        const uint64_t value = block->labels[i][index];
        if ((profile->labels[i].flags & LABEL_FEW_VALUES) != 0)
            set.labels[i] = profile->labels[i].type == LABEL_STRING
                                ? outline_string(summarizer->outline, (uint32_t)value)
                                : value;
    }
    return label_sets_intern(&summarizer->sets, &set);
}

static void add_rows(Summarizer *summarizer, const Profile *profile, SampleBlock block,
                     GArray *sums, IdMap *ids)
{
    for (size_t i = 0; i < block.count; i++) {
        const SumRow key = {outline_task(summarizer->outline, (uint32_t)block.task[i]),
                            outline_stack(summarizer->outline, (uint32_t)block.stack[i]),
                            find_label_set(summarizer, profile, &block, i)};
        const uint32_t id =
            idmap_intern(ids, (uint64_t)key.task << 32 | key.stack, key.label_set, sums->len + 1);
        if (id > sums->len)
            g_array_append_vals(sums, &(Sum){key, block.weight[i]}, 1);
        Sum *sum = &g_array_index(sums, Sum, id - 1);
        const double step = (double)block.weight[i] - (double)sum->first_weight;
        sum->row.weight += block.weight[i];
        sum->row.samples++;
        sum->squares += step * step;
    }
}

static gint compare_sums(gconstpointer left, gconstpointer right)
{
    return sum_row_compare(&((const Sum *)left)->row, &((const Sum *)right)->row);
}

static void encode_sums(GArray *sums, SumEncoder encoder)
{
    g_array_sort(sums, compare_sums);
    for (guint i = 0; i < sums->len; i++) {
        const Sum *sum = &g_array_index(sums, Sum, i);
        SumRow row = sum->row;
        const double steps = (double)(int64_t)(row.weight - sum->first_weight * row.samples);
        row.scatter = fmax(sum->squares - steps * steps / (double)row.samples, 0);
        sum_encoder_add(&encoder, &row);
    }
    sum_encoder_finish(&encoder);
}

static void sum_profile(Summarizer *summarizer, const Waiting *segment,
                        const Dictionary *dictionary, uint8_t profile, GPtrArray *chunks)
{
    g_autoptr(GArray) sums = g_array_new(false, false, sizeof(Sum));
    g_auto(IdMap) ids = {0};
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    const Profile description =
        meta_decode_profile(json_array_get(json_object_get(summarizer->meta, "profiles"), profile));
    ChunkLabel label = {CHUNK_SUMS, profile, segment->id, {0}};
    for (guint i = 0; i < segment->chunks->len; i++) {
        const Chunk *chunk = g_ptr_array_index(segment->chunks, i);
        if (chunk_label(chunk)->kind != CHUNK_SAMPLES || chunk_label(chunk)->profile != profile ||
            !rows_decode(&rows, chunk, scratch))
            continue;
        add_rows(summarizer, &description,
                 sample_rows_resolve(&rows, chunk, &description, dictionary), sums, &ids);
        label.range = range_union(label.range, chunk_label(chunk)->range);
    }
    encode_sums(sums, (SumEncoder){label, chunks, &summarizer->sets});
}

static void sum_segment(Summarizer *summarizer, const Waiting *segment)
{
    Dictionary *dictionary = dictionary_new(segment->id);
    uint64_t profiles = 0;
    for (guint i = 0; i < segment->chunks->len; i++) {
        const Chunk *chunk = g_ptr_array_index(segment->chunks, i);
        if (chunk_label(chunk)->kind == CHUNK_SAMPLES)
            profiles |= UINT64_C(1) << (chunk_label(chunk)->profile % WRITER_MAX_PROFILES);
        else
            dictionary_add_chunk(dictionary, chunk);
    }
    if (summarizer->outline != NULL && (!outline_has_room(summarizer->outline, dictionary) ||
                                        summarizer->sets.ids.count > MAX_LABEL_SETS)) {
        label_sets_clear(&summarizer->sets);
        g_clear_pointer(&summarizer->outline, outline_free);
        bundler_reset(summarizer->bundler);
    }
    if (summarizer->outline == NULL)
        summarizer->outline = outline_new(segment->id, summarizer->sink, summarizer->user);

    g_autoptr(GPtrArray) sums = chunk_list_new();
    outline_begin(summarizer->outline, dictionary);
    for (uint8_t profile = 0; profile < WRITER_MAX_PROFILES; profile++) {
        if ((profiles >> profile & 1) != 0)
            sum_profile(summarizer, segment, dictionary, profile, sums);
    }
    const Seal seal = {outline_id(summarizer->outline), outline_end(summarizer->outline), sums->len,
                       segment->counts};
    dictionary_free(dictionary);
    for (guint i = 0; i < sums->len; i++)
        summarizer->sink(sums->pdata[i], summarizer->user);
    g_autoptr(Chunk) sealed = seal_encode(&seal, segment->id);
    summarizer->sink(sealed, summarizer->user);
    bundler_add(summarizer->bundler, segment->id, sums);
}

static void sum_oldest(Summarizer *summarizer)
{
    Waiting *oldest = g_queue_pop_head(&summarizer->waiting);
    summarizer->waiting_bytes -= oldest->memory_bytes;
    if (oldest->counts.samples > 0)
        sum_segment(summarizer, oldest);
    waiting_free(oldest);
}

/* NULL where the segment has been summed already. */
static Waiting *find_waiting(Summarizer *summarizer, uint32_t id)
{
    if (id >= summarizer->next_id) {
        Waiting *segment = g_new0(Waiting, 1);
        segment->id = id;
        segment->chunks = chunk_list_new();
        g_queue_push_tail(&summarizer->waiting, segment);
        summarizer->next_id = (uint64_t)id + 1;
    }
    for (const GList *link = summarizer->waiting.tail; link != NULL; link = link->prev) {
        if (((Waiting *)link->data)->id == id)
            return link->data;
    }
    return NULL;
}

void summarizer_add(Summarizer *summarizer, Chunk *chunk)
{
    const ChunkLabel *label = chunk_label(chunk);
    summarizer->latest_ns = MAX(summarizer->latest_ns, label->range.to_ns);
    if (label->kind == CHUNK_META) {
        json_decref(summarizer->meta);
        summarizer->meta = meta_decode_chunk(chunk);
    }
    if (label->kind == CHUNK_WATERMARK)
        summarizer->watermark_ns = label->range.to_ns;
    const bool wanted = label->kind == CHUNK_DICTIONARY || label->kind == CHUNK_NAMES ||
                        label->kind == CHUNK_SAMPLES;
    Waiting *segment = wanted ? find_waiting(summarizer, label->segment) : NULL;
    if (segment != NULL) {
        g_ptr_array_add(segment->chunks, chunk_ref(chunk));
        chunk_counts_add(&segment->counts, label);
        segment->sample_bytes += label->kind == CHUNK_SAMPLES ? chunk_size_bytes(chunk) : 0;
        segment->memory_bytes += chunk_memory_bytes(chunk);
        summarizer->waiting_bytes += chunk_memory_bytes(chunk);
    }
    if (summarizer->waiting.length > 0)
        ((Waiting *)g_queue_peek_tail(&summarizer->waiting))->over_ns = summarizer->latest_ns;

    while (summarizer->waiting.length > 1 &&
           (summarizer->waiting_bytes > MAX_WAITING_BYTES ||
            ((Waiting *)g_queue_peek_head(&summarizer->waiting))->over_ns <
                watermark_in_effect(summarizer->watermark_ns, summarizer->latest_ns)))
        sum_oldest(summarizer);
}

void summarizer_finish(Summarizer *summarizer)
{
    if (summarizer->outline == NULL && summarizer->waiting.length == 1 &&
        ((Waiting *)g_queue_peek_head(&summarizer->waiting))->sample_bytes < WORTH_SUMMING_BYTES)
        return;
    while (summarizer->waiting.length > 0)
        sum_oldest(summarizer);
}

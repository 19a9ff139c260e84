#include "rollup_writer.h"

#include <math.h>

#include "../format/dictionary_decoder.h"
#include "../format/meta.h"
#include "../format/rollup_rows.h"
#include "../format/sample_rows.h"
#include "../format/seal.h"
#include "../format/watermark.h"
#include "drilltop/base/idmap.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/store/writer.h"
#include "rollup_dictionary.h"
#include "rollup_merger.h"

/*
 * Names that come after the sums make them stale, so a segment waits for the watermark to pass it,
 * unless this much is waiting.
 */
#define MAX_WAITING_BYTES memory_share(UINT64_C(16) << 20, 32)
/* A file with one segment whose samples take less than this is quick to read without sums. */
#define WORTH_SUMMING_BYTES (UINT64_C(256) << 10)
/* Past this many, the next segment starts a new rollup dictionary. */
#define MAX_LABEL_SETS 16384

typedef struct {
    uint32_t id;
    uint64_t over_ns; /* the latest time that the file had reached while it was the newest */
    uint64_t memory_bytes;
    uint64_t sample_bytes;
    ChunkCounts counts;
    GPtrArray *chunks;
} PendingSegment;

struct RollupWriter {
    ChunkSink sink;
    void *user;
    GQueue waiting; /* by rising id */
    uint64_t waiting_bytes;
    uint64_t next_id; /* segments before it have begun */
    uint64_t latest_ns;
    json_t *meta; /* the latest, which describes every profile */
    uint64_t watermark_ns;
    RollupDictionary *rollup_dictionary;
    LabelSets sets; /* by the rollup dictionary's ids of strings */
    RollupMerger *rollup_merger;
};

typedef struct {
    RollupRow row;
    /* Of the weights less the first, so that equal weights have no rounding error. */
    uint64_t first_weight;
    double squares;
} RowTotal;

RollupWriter *rollup_writer_new(ChunkSink sink, void *user)
{
    RollupWriter *rollup_writer = g_new0(RollupWriter, 1);
    rollup_writer->sink = sink;
    rollup_writer->user = user;
    rollup_writer->rollup_merger = rollup_merger_new(&rollup_writer->sets, sink, user);
    return rollup_writer;
}

static void waiting_free(gpointer user)
{
    PendingSegment *segment = user;
    g_ptr_array_unref(segment->chunks);
    g_free(segment);
}

void rollup_writer_free(RollupWriter *rollup_writer)
{
    g_queue_clear_full(&rollup_writer->waiting, waiting_free);
    g_clear_pointer(&rollup_writer->rollup_dictionary, rollup_dictionary_free);
    rollup_merger_free(rollup_writer->rollup_merger);
    label_sets_clear(&rollup_writer->sets);
    json_decref(rollup_writer->meta);
    g_free(rollup_writer);
}

static uint32_t find_label_set(RollupWriter *rollup_writer, const Profile *profile,
                               const SampleBlock *block, size_t index)
{
    LabelSet set = {block->thinned[index]};
    for (uint32_t i = 0; i < PROFILE_MAX_LABELS && profile->labels[i].name != NULL; i++) {
        const uint64_t value = block->labels[i][index];
        if ((profile->labels[i].flags & LABEL_FEW_VALUES) != 0)
            set.labels[i] =
                profile->labels[i].type == LABEL_STRING
                    ? rollup_dictionary_string(rollup_writer->rollup_dictionary, (uint32_t)value)
                    : value;
    }
    return label_sets_intern(&rollup_writer->sets, &set);
}

static void add_rows(RollupWriter *rollup_writer, const Profile *profile, SampleBlock block,
                     GArray *sums, IdMap *ids)
{
    for (size_t i = 0; i < block.count; i++) {
        const RollupRow key = {
            rollup_dictionary_task(rollup_writer->rollup_dictionary, (uint32_t)block.task[i]),
            rollup_dictionary_stack(rollup_writer->rollup_dictionary, (uint32_t)block.stack[i]),
            find_label_set(rollup_writer, profile, &block, i)};
        const uint32_t id =
            idmap_intern(ids, (uint64_t)key.task << 32 | key.stack, key.label_set, sums->len + 1);
        if (id > sums->len)
            g_array_append_vals(sums, &(RowTotal){key, block.weight[i]}, 1);
        RowTotal *sum = &g_array_index(sums, RowTotal, id - 1);
        const double step = (double)block.weight[i] - (double)sum->first_weight;
        sum->row.weight += block.weight[i];
        sum->row.samples++;
        sum->squares += step * step;
    }
}

static gint compare_sums(gconstpointer left, gconstpointer right)
{
    return rollup_row_compare(&((const RowTotal *)left)->row, &((const RowTotal *)right)->row);
}

static void encode_sums(GArray *sums, RollupEncoder encoder)
{
    g_array_sort(sums, compare_sums);
    for (guint i = 0; i < sums->len; i++) {
        const RowTotal *sum = &g_array_index(sums, RowTotal, i);
        RollupRow row = sum->row;
        const double steps = (double)(int64_t)(row.weight - sum->first_weight * row.samples);
        row.scatter = fmax(sum->squares - steps * steps / (double)row.samples, 0);
        rollup_encoder_add(&encoder, &row);
    }
    rollup_encoder_finish(&encoder);
}

static void sum_profile(RollupWriter *rollup_writer, const PendingSegment *segment,
                        const Dictionary *dictionary, uint8_t profile, GPtrArray *chunks)
{
    g_autoptr(GArray) sums = g_array_new(false, false, sizeof(RowTotal));
    g_auto(IdMap) ids = {0};
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    const Profile description = meta_decode_profile(
        json_array_get(json_object_get(rollup_writer->meta, "profiles"), profile));
    ChunkInfo label = {CHUNK_ROLLUP, profile, segment->id, {0}};
    for (guint i = 0; i < segment->chunks->len; i++) {
        const Chunk *chunk = g_ptr_array_index(segment->chunks, i);
        if (chunk_info(chunk)->kind != CHUNK_SAMPLES || chunk_info(chunk)->profile != profile ||
            !rows_decode(&rows, chunk, scratch))
            continue;
        add_rows(rollup_writer, &description,
                 sample_rows_resolve(&rows, chunk, &description, dictionary), sums, &ids);
        label.range = range_union(label.range, chunk_info(chunk)->range);
    }
    encode_sums(sums, (RollupEncoder){label, chunks, &rollup_writer->sets});
}

static void sum_segment(RollupWriter *rollup_writer, const PendingSegment *segment)
{
    Dictionary *dictionary = dictionary_new(segment->id);
    uint64_t profiles = 0;
    for (guint i = 0; i < segment->chunks->len; i++) {
        const Chunk *chunk = g_ptr_array_index(segment->chunks, i);
        if (chunk_info(chunk)->kind == CHUNK_SAMPLES)
            profiles |= UINT64_C(1) << (chunk_info(chunk)->profile % WRITER_MAX_PROFILES);
        else
            dictionary_add_chunk(dictionary, chunk);
    }
    if (rollup_writer->rollup_dictionary != NULL &&
        (!rollup_dictionary_has_room(rollup_writer->rollup_dictionary, dictionary) ||
         rollup_writer->sets.ids.count > MAX_LABEL_SETS)) {
        label_sets_clear(&rollup_writer->sets);
        g_clear_pointer(&rollup_writer->rollup_dictionary, rollup_dictionary_free);
        rollup_merger_reset(rollup_writer->rollup_merger);
    }
    if (rollup_writer->rollup_dictionary == NULL)
        rollup_writer->rollup_dictionary =
            rollup_dictionary_new(segment->id, rollup_writer->sink, rollup_writer->user);

    g_autoptr(GPtrArray) sums = chunk_list_new();
    rollup_dictionary_begin(rollup_writer->rollup_dictionary, dictionary);
    for (uint8_t profile = 0; profile < WRITER_MAX_PROFILES; profile++) {
        if ((profiles >> profile & 1) != 0)
            sum_profile(rollup_writer, segment, dictionary, profile, sums);
    }
    const Seal seal = {rollup_dictionary_id(rollup_writer->rollup_dictionary),
                       rollup_dictionary_end(rollup_writer->rollup_dictionary), sums->len,
                       segment->counts};
    dictionary_free(dictionary);
    for (guint i = 0; i < sums->len; i++)
        rollup_writer->sink(sums->pdata[i], rollup_writer->user);
    g_autoptr(Chunk) sealed = seal_encode(&seal, segment->id);
    rollup_writer->sink(sealed, rollup_writer->user);
    rollup_merger_add(rollup_writer->rollup_merger, segment->id, sums);
}

static void sum_oldest(RollupWriter *rollup_writer)
{
    PendingSegment *oldest = g_queue_pop_head(&rollup_writer->waiting);
    rollup_writer->waiting_bytes -= oldest->memory_bytes;
    if (oldest->counts.samples > 0)
        sum_segment(rollup_writer, oldest);
    waiting_free(oldest);
}

/* NULL where the segment has been summed already. */
static PendingSegment *find_waiting(RollupWriter *rollup_writer, uint32_t id)
{
    if (id >= rollup_writer->next_id) {
        PendingSegment *segment = g_new0(PendingSegment, 1);
        segment->id = id;
        segment->chunks = chunk_list_new();
        g_queue_push_tail(&rollup_writer->waiting, segment);
        rollup_writer->next_id = (uint64_t)id + 1;
    }
    for (const GList *link = rollup_writer->waiting.tail; link != NULL; link = link->prev) {
        if (((PendingSegment *)link->data)->id == id)
            return link->data;
    }
    return NULL;
}

void rollup_writer_add(RollupWriter *rollup_writer, Chunk *chunk)
{
    const ChunkInfo *label = chunk_info(chunk);
    rollup_writer->latest_ns = MAX(rollup_writer->latest_ns, label->range.to_ns);
    if (label->kind == CHUNK_META) {
        json_decref(rollup_writer->meta);
        rollup_writer->meta = meta_decode_chunk(chunk);
    }
    if (label->kind == CHUNK_WATERMARK)
        rollup_writer->watermark_ns = label->range.to_ns;
    const bool wanted = label->kind == CHUNK_DICTIONARY || label->kind == CHUNK_NAMES ||
                        label->kind == CHUNK_SAMPLES;
    PendingSegment *segment = wanted ? find_waiting(rollup_writer, label->segment) : NULL;
    if (segment != NULL) {
        g_ptr_array_add(segment->chunks, chunk_ref(chunk));
        chunk_counts_add(&segment->counts, label);
        segment->sample_bytes += label->kind == CHUNK_SAMPLES ? chunk_size_bytes(chunk) : 0;
        segment->memory_bytes += chunk_memory_bytes(chunk);
        rollup_writer->waiting_bytes += chunk_memory_bytes(chunk);
    }
    if (rollup_writer->waiting.length > 0)
        ((PendingSegment *)g_queue_peek_tail(&rollup_writer->waiting))->over_ns =
            rollup_writer->latest_ns;

    while (rollup_writer->waiting.length > 1 &&
           (rollup_writer->waiting_bytes > MAX_WAITING_BYTES ||
            ((PendingSegment *)g_queue_peek_head(&rollup_writer->waiting))->over_ns <
                watermark_in_effect(rollup_writer->watermark_ns, rollup_writer->latest_ns)))
        sum_oldest(rollup_writer);
}

void rollup_writer_finish(RollupWriter *rollup_writer)
{
    if (rollup_writer->rollup_dictionary == NULL && rollup_writer->waiting.length == 1 &&
        ((PendingSegment *)g_queue_peek_head(&rollup_writer->waiting))->sample_bytes <
            WORTH_SUMMING_BYTES)
        return;
    while (rollup_writer->waiting.length > 0)
        sum_oldest(rollup_writer);
}

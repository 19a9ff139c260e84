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
 * Names that come after a rollup make it stale, so a segment waits for the watermark to pass it,
 * unless this much is waiting.
 */
#define MAX_WAITING_BYTES memory_share(UINT64_C(16) << 20, 32)
/* A file with one segment whose samples take less than this is quick to read without rollups. */
#define MIN_ROLLUP_BYTES (UINT64_C(256) << 10)
/* Past this many, the next segment starts a new rollup dictionary. */
#define MAX_LABEL_SETS 16384

typedef struct {
    uint32_t id;
    uint64_t end_ns; /* the latest time that the file had reached while it was the newest */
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
    json_t *profiles; /* their descriptions, by id */
    uint64_t watermark_ns;
    RollupDictionary *shared_dictionary;
    LabelSets sets; /* by the rollup dictionary's ids of strings */
    RollupMerger *merger;
};

typedef struct {
    RollupRow row;
    /* `squares` adds up (weight - first_weight)², so that equal weights have no rounding error. */
    uint64_t first_weight;
    double squares;
} RowTotal;

RollupWriter *rollup_writer_new(ChunkSink sink, void *user)
{
    RollupWriter *writer = g_new0(RollupWriter, 1);
    writer->sink = sink;
    writer->user = user;
    writer->profiles = json_array();
    writer->merger = rollup_merger_new(&writer->sets, sink, user);
    return writer;
}

static void waiting_free(gpointer user)
{
    PendingSegment *segment = user;
    g_ptr_array_unref(segment->chunks);
    g_free(segment);
}

void rollup_writer_free(RollupWriter *writer)
{
    g_queue_clear_full(&writer->waiting, waiting_free);
    g_clear_pointer(&writer->shared_dictionary, rollup_dictionary_free);
    rollup_merger_free(writer->merger);
    label_sets_clear(&writer->sets);
    json_decref(writer->profiles);
    g_free(writer);
}

static uint32_t find_label_set(RollupWriter *writer, const Profile *profile,
                               const SampleBlock *block, size_t index)
{
    LabelSet set = {block->thinned[index]};
    for (uint32_t i = 0; i < PROFILE_MAX_LABELS && profile->labels[i].name != NULL; i++) {
        const uint64_t value = block->labels[i][index];
        if ((profile->labels[i].flags & LABEL_FEW_VALUES) != 0)
            set.labels[i] =
                profile->labels[i].type == LABEL_STRING
                    ? rollup_dictionary_string(writer->shared_dictionary, (uint32_t)value)
                    : value;
    }
    return label_sets_intern(&writer->sets, &set);
}

static void add_rows(RollupWriter *writer, const Profile *profile, SampleBlock block,
                     GArray *totals, IdMap *ids)
{
    for (size_t i = 0; i < block.count; i++) {
        const RollupRow key = {
            rollup_dictionary_task(writer->shared_dictionary, (uint32_t)block.task[i]),
            rollup_dictionary_stack(writer->shared_dictionary, (uint32_t)block.stack[i]),
            find_label_set(writer, profile, &block, i)};
        const uint32_t id =
            idmap_intern(ids, (uint64_t)key.task << 32 | key.stack, key.label_set, totals->len + 1);
        if (id > totals->len)
            g_array_append_vals(totals, &(RowTotal){key, block.weight[i]}, 1);
        RowTotal *total = &g_array_index(totals, RowTotal, id - 1);
        const double step = (double)block.weight[i] - (double)total->first_weight;
        total->row.weight += block.weight[i];
        total->row.samples++;
        total->squares += step * step;
    }
}

static gint compare_totals(gconstpointer left, gconstpointer right)
{
    return rollup_row_compare(&((const RowTotal *)left)->row, &((const RowTotal *)right)->row);
}

static void encode_totals(GArray *totals, RollupEncoder encoder)
{
    g_array_sort(totals, compare_totals);
    for (guint i = 0; i < totals->len; i++) {
        const RowTotal *total = &g_array_index(totals, RowTotal, i);
        RollupRow row = total->row;
        const double steps = (double)(int64_t)(row.weight - total->first_weight * row.samples);
        row.variation = fmax(total->squares - steps * steps / (double)row.samples, 0);
        rollup_encoder_add(&encoder, &row);
    }
    rollup_encoder_finish(&encoder);
}

static void roll_up_profile(RollupWriter *writer, const PendingSegment *segment,
                            const Dictionary *dictionary, uint8_t profile, GPtrArray *chunks)
{
    g_autoptr(GArray) totals = g_array_new(false, false, sizeof(RowTotal));
    g_auto(IdMap) ids = {0};
    g_auto(Rows) rows = {0};
    const Profile description = meta_decode_profile(json_array_get(writer->profiles, profile));
    ChunkInfo info = {CHUNK_ROLLUP, profile, segment->id, {0}};
    for (guint i = 0; i < segment->chunks->len; i++) {
        const Chunk *chunk = g_ptr_array_index(segment->chunks, i);
        if (chunk_info(chunk)->kind != CHUNK_SAMPLES || chunk_info(chunk)->profile != profile ||
            !rows_decode(&rows, chunk))
            continue;
        add_rows(writer, &description, sample_rows_resolve(&rows, chunk, &description, dictionary),
                 totals, &ids);
        info.range = range_union(info.range, chunk_info(chunk)->range);
    }
    encode_totals(totals, (RollupEncoder){info, chunks, &writer->sets});
}

static void roll_up_segment(RollupWriter *writer, const PendingSegment *segment)
{
    Dictionary *dictionary = dictionary_new(segment->id);
    uint64_t profiles = 0;
    for (guint i = 0; i < segment->chunks->len; i++) {
        const Chunk *chunk = g_ptr_array_index(segment->chunks, i);
        if (chunk_info(chunk)->kind == CHUNK_SAMPLES)
            profiles |= UINT64_C(1) << (chunk_info(chunk)->profile % WRITER_MAX_PROFILES);
        else
            dictionary_add_chunk(dictionary, chunk, false);
    }
    if (writer->shared_dictionary != NULL &&
        (!rollup_dictionary_has_room(writer->shared_dictionary, dictionary) ||
         writer->sets.ids.count > MAX_LABEL_SETS)) {
        label_sets_clear(&writer->sets);
        g_clear_pointer(&writer->shared_dictionary, rollup_dictionary_free);
        rollup_merger_reset(writer->merger);
    }
    if (writer->shared_dictionary == NULL)
        writer->shared_dictionary = rollup_dictionary_new(segment->id, writer->sink, writer->user);

    g_autoptr(GPtrArray) totals = chunk_list_new();
    rollup_dictionary_begin(writer->shared_dictionary, dictionary);
    for (uint8_t profile = 0; profile < WRITER_MAX_PROFILES; profile++) {
        if ((profiles >> profile & 1) != 0)
            roll_up_profile(writer, segment, dictionary, profile, totals);
    }
    Seal seal = rollup_dictionary_end(writer->shared_dictionary);
    seal.rollup_chunks = totals->len;
    seal.sources = segment->counts;
    dictionary_free(dictionary);
    for (guint i = 0; i < totals->len; i++)
        writer->sink(totals->pdata[i], writer->user);
    g_autoptr(Chunk) sealed = seal_encode(&seal, segment->id);
    writer->sink(sealed, writer->user);
    rollup_merger_add(writer->merger, segment->id, totals);
}

static void roll_up_oldest(RollupWriter *writer)
{
    PendingSegment *oldest = g_queue_pop_head(&writer->waiting);
    writer->waiting_bytes -= oldest->memory_bytes;
    if (oldest->counts.samples > 0)
        roll_up_segment(writer, oldest);
    waiting_free(oldest);
}

/* NULL where the segment has been rolled up already. */
static PendingSegment *find_waiting(RollupWriter *writer, uint32_t id)
{
    if (id >= writer->next_id) {
        PendingSegment *segment = g_new0(PendingSegment, 1);
        segment->id = id;
        segment->chunks = chunk_list_new();
        g_queue_push_tail(&writer->waiting, segment);
        writer->next_id = (uint64_t)id + 1;
    }
    for (const GList *link = writer->waiting.tail; link != NULL; link = link->prev) {
        if (((PendingSegment *)link->data)->id == id)
            return link->data;
    }
    return NULL;
}

static void note_profiles(RollupWriter *writer, const Chunk *chunk)
{
    g_autoptr(json_t) meta = meta_decode_chunk(chunk);
    const json_t *profiles = json_object_get(meta, "profiles");
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        json_t *profile = json_array_get(profiles, i);
        if (meta_decode_id(profile) == json_array_size(writer->profiles))
            json_array_append(writer->profiles, profile);
    }
}

void rollup_writer_add(RollupWriter *writer, Chunk *chunk)
{
    const ChunkInfo *info = chunk_info(chunk);
    writer->latest_ns = MAX(writer->latest_ns, info->range.to_ns);
    if (info->kind == CHUNK_META)
        note_profiles(writer, chunk);
    if (info->kind == CHUNK_WATERMARK)
        writer->watermark_ns = info->range.to_ns;
    const bool wanted =
        info->kind == CHUNK_DICTIONARY || info->kind == CHUNK_NAMES || info->kind == CHUNK_SAMPLES;
    PendingSegment *segment = wanted ? find_waiting(writer, info->segment) : NULL;
    if (segment != NULL) {
        g_ptr_array_add(segment->chunks, chunk_ref(chunk));
        chunk_counts_add(&segment->counts, info);
        segment->sample_bytes += info->kind == CHUNK_SAMPLES ? chunk_size_bytes(chunk) : 0;
        segment->memory_bytes += chunk_memory_bytes(chunk);
        writer->waiting_bytes += chunk_memory_bytes(chunk);
    }
    if (writer->waiting.length > 0)
        ((PendingSegment *)g_queue_peek_tail(&writer->waiting))->end_ns = writer->latest_ns;

    while (writer->waiting.length > 1 &&
           (writer->waiting_bytes > MAX_WAITING_BYTES ||
            ((PendingSegment *)g_queue_peek_head(&writer->waiting))->end_ns <
                watermark_in_effect(writer->watermark_ns, writer->latest_ns)))
        roll_up_oldest(writer);
}

void rollup_writer_finish(RollupWriter *writer)
{
    if (writer->shared_dictionary == NULL && writer->waiting.length == 1 &&
        ((PendingSegment *)g_queue_peek_head(&writer->waiting))->sample_bytes < MIN_ROLLUP_BYTES)
        return;
    while (writer->waiting.length > 0)
        roll_up_oldest(writer);
}

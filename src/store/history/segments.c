#include "segments.h"

#include "../format/dictionary_decoder.h"
#include "../format/usage_rows.h"

#define LISTED_CHUNK_BYTES 128

static gint compare_ids(gconstpointer a, gconstpointer b, gpointer user G_GNUC_UNUSED)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

static void clear_cache(StoredSegment *segment)
{
    g_clear_pointer(&segment->all_definitions, g_ptr_array_unref);
    g_clear_pointer(&segment->all_rows, g_ptr_array_unref);
    g_clear_pointer(&segment->dictionary, dictionary_free);
    segment->cached_bytes = 0;
    segment->applied = 0;
}

static void free_segment(gpointer user)
{
    StoredSegment *segment = user;
    for (guint i = 0; i < segment->extents->len; i++)
        chunk_file_unref(g_array_index(segment->extents, FileExtent, i).file);
    g_array_unref(segment->extents);
    g_array_unref(segment->losses);
    g_ptr_array_unref(segment->definitions);
    g_ptr_array_unref(segment->rows);
    g_ptr_array_unref(segment->rollups);
    g_clear_pointer(&segment->merged_rollups, g_ptr_array_unref);
    g_clear_pointer(&segment->merged_rollup_seals, g_array_unref);
    g_array_unref(segment->keyframes);
    clear_cache(segment);
    g_free(segment);
}

SegmentSet *segments_new(uint64_t cache_bytes)
{
    SegmentSet *set = g_new0(SegmentSet, 1);
    set->segments = g_tree_new_full(compare_ids, NULL, NULL, free_segment);
    set->rollup_dictionaries = g_tree_new_full(compare_ids, NULL, NULL, free_segment);
    set->cache_limit_bytes = cache_bytes;
    return set;
}

void segments_free(SegmentSet *set)
{
    g_tree_unref(set->segments);
    g_tree_unref(set->rollup_dictionaries);
    g_free(set);
}

StoredSegment *segments_next(const SegmentSet *set, const StoredSegment *previous)
{
    GTreeNode *node = previous == NULL
                          ? g_tree_node_first(set->segments)
                          : g_tree_upper_bound(set->segments, GUINT_TO_POINTER(previous->id));
    return node != NULL ? g_tree_node_value(node) : NULL;
}

static gpointer copy_chunk(gconstpointer chunk, gpointer user G_GNUC_UNUSED)
{
    return chunk_ref((Chunk *)chunk);
}

static gboolean copy_segment(gpointer id, gpointer value, gpointer tree)
{
    const StoredSegment *segment = value;
    StoredSegment *copy = g_new(StoredSegment, 1);
    *copy = (StoredSegment){
        .id = segment->id,
        .range = segment->range,
        .memory_bytes = segment->memory_bytes,
        .counts = segment->counts,
        .keyframes = g_array_copy(segment->keyframes),
        .definitions = g_ptr_array_copy(segment->definitions, copy_chunk, NULL),
        .rows = g_ptr_array_copy(segment->rows, copy_chunk, NULL),
        .rollups = g_ptr_array_copy(segment->rollups, copy_chunk, NULL),
        .seal = segment->seal,
        .extents = g_array_copy(segment->extents),
        .losses = g_array_copy(segment->losses),
        .cache_link.data = copy,
    };
    if (segment->merged_rollups != NULL) {
        copy->merged_rollups = g_ptr_array_copy(segment->merged_rollups, copy_chunk, NULL);
        copy->merged_rollup_seals = g_array_copy(segment->merged_rollup_seals);
    }
    for (guint i = 0; i < copy->extents->len; i++)
        chunk_file_ref(g_array_index(copy->extents, FileExtent, i).file);
    g_tree_insert(tree, id, copy);
    return false;
}

SegmentSet *segments_copy(const SegmentSet *set)
{
    SegmentSet *copy = segments_new(set->cache_limit_bytes);
    copy->memory_bytes = set->memory_bytes;
    g_tree_foreach(set->segments, copy_segment, copy->segments);
    g_tree_foreach(set->rollup_dictionaries, copy_segment, copy->rollup_dictionaries);
    return copy;
}

static StoredSegment *find_or_add(GTree *tree, uint32_t id)
{
    StoredSegment *segment = g_tree_lookup(tree, GUINT_TO_POINTER(id));
    if (segment == NULL) {
        segment = g_new0(StoredSegment, 1);
        segment->id = id;
        segment->definitions = chunk_list_new();
        segment->rows = chunk_list_new();
        segment->rollups = chunk_list_new();
        segment->keyframes = g_array_new(false, false, sizeof(uint64_t));
        segment->extents = g_array_new(false, false, sizeof(FileExtent));
        segment->losses = g_array_new(false, false, sizeof(ProfileLosses));
        segment->cache_link.data = segment;
        g_tree_insert(tree, GUINT_TO_POINTER(id), segment);
    }
    return segment;
}

/* Where a segment keeps chunks of that kind, or NULL. */
static GPtrArray *list_for(const StoredSegment *segment, uint8_t kind)
{
    switch (kind) {
    case CHUNK_DICTIONARY:
    case CHUNK_NAMES:
    case CHUNK_ROLLUP_DICTIONARY:
    case CHUNK_ROLLUP_DICTIONARY_NAMES:
        return segment->definitions;
    case CHUNK_SAMPLES:
    case CHUNK_LOSSES:
    case CHUNK_USAGE:
        return segment->rows;
    default:
        return kind == CHUNK_ROLLUP ? segment->rollups : NULL;
    }
}

static void uncache(SegmentSet *set, StoredSegment *segment)
{
    if (segment->all_rows == NULL)
        return;
    g_queue_unlink(&set->cache, &segment->cache_link);
    set->cached_bytes -= segment->cached_bytes;
    clear_cache(segment);
}

static bool belongs_to(const ChunkInfo *info, const void *segment)
{
    return info->segment == ((const StoredSegment *)segment)->id && index_part_holds(info->kind);
}

static void add_chunks_of(SegmentSet *set, const StoredSegment *segment, const FileExtent *extent)
{
    g_autoptr(GPtrArray) chunks = chunk_list_new();
    set->read_error.failed |= !extent_list(extent, belongs_to, segment, chunks);
    for (guint i = 0; i < chunks->len; i++)
        segments_add_chunk(set, chunks->pdata[i]);
}

void segments_add_part(SegmentSet *set, const IndexPart *part)
{
    StoredSegment *segment = find_or_add(set->segments, part->segment);
    /*
     * Chunks on the disk are decoded before those in memory. If some are in memory already, that
     * would put a later file's names before the frames that they name, so list its chunks now.
     */
    if (segment->definitions->len > 0) {
        add_chunks_of(set, segment, &part->extent);
        return;
    }
    uncache(set, segment);
    chunk_file_ref(part->extent.file);
    g_array_append_val(segment->extents, part->extent);
    segment->range = range_union(segment->range, part->range);
    segment->counts.definitions += part->counts.definitions;
    segment->counts.samples += part->counts.samples;
    g_array_append_vals(segment->keyframes, part->keyframes->data, part->keyframes->len);
    for (guint i = 0; i < part->losses->len; i++) {
        ProfileLosses entry = g_array_index(part->losses, ProfileLosses, i);
        entry.profile = chunk_file_placement(part->extent.file)->profiles[entry.profile];
        g_array_append_val(segment->losses, entry);
    }
}

/* A seal follows the rollup dictionary's chunks that it needs, so it shows whether one was lost. */
static void add_seal(const SegmentSet *set, StoredSegment *segment, const Chunk *chunk)
{
    Seal seal;
    if (!seal_decode(chunk, &seal))
        return;
    const StoredSegment *rollup_dictionary =
        g_tree_lookup(set->rollup_dictionaries, GUINT_TO_POINTER(seal.rollup_dictionary));
    if (rollup_dictionary != NULL &&
        rollup_dictionary->definitions->len == seal.rollup_dictionary_chunks)
        segment->seal = seal;
}

static void add_to_merged_rollups(StoredSegment *segment, Chunk *chunk)
{
    if (segment->merged_rollups == NULL) {
        segment->merged_rollups = chunk_list_new();
        segment->merged_rollup_seals = g_array_new(false, false, sizeof(MergedRollupSeal));
    }
    MergedRollupSeal seal;
    if (chunk_info(chunk)->kind == CHUNK_MERGED_ROLLUP)
        g_ptr_array_add(segment->merged_rollups, chunk_ref(chunk));
    else if (segment->merged_rollup_seals->len < MAX_SEGMENT_MERGED_ROLLUPS &&
             merged_rollup_seal_decode(chunk, &seal) &&
             seal.chunks_so_far == segment->merged_rollups->len)
        g_array_append_val(segment->merged_rollup_seals, seal);
}

void segments_add_chunk(SegmentSet *set, Chunk *chunk)
{
    const ChunkInfo *info = chunk_info(chunk);
    if (info->segment < set->first_id)
        return;
    const bool for_rollups =
        info->kind == CHUNK_ROLLUP_DICTIONARY || info->kind == CHUNK_ROLLUP_DICTIONARY_NAMES;
    StoredSegment *segment =
        find_or_add(for_rollups ? set->rollup_dictionaries : set->segments, info->segment);
    if (info->kind == CHUNK_MERGED_ROLLUP || info->kind == CHUNK_MERGED_ROLLUP_SEAL) {
        add_to_merged_rollups(segment, chunk);
        return;
    }
    segment->range = range_union(segment->range, info->range);
    chunk_counts_add(&segment->counts, info);
    if (info->kind == CHUNK_USAGE && info->profile == CHUNK_STARTS_KEYFRAME)
        g_array_append_val(segment->keyframes, info->range.from_ns);
    if (info->kind == CHUNK_SEAL)
        add_seal(set, segment, chunk);
    GPtrArray *list = list_for(segment, info->kind);
    if (list == NULL)
        return;
    g_ptr_array_add(list, chunk_ref(chunk));
    if (segment->all_rows != NULL && list != segment->rollups)
        g_ptr_array_add(list == segment->rows ? segment->all_rows : segment->all_definitions,
                        chunk_ref(chunk));
    segment->memory_bytes += chunk_memory_bytes(chunk);
    set->memory_bytes += chunk_memory_bytes(chunk);
}

StoredSegment *segments_rollup_dictionary_of(const SegmentSet *set, const StoredSegment *segment)
{
    const Seal *seal = &segment->seal;
    if (seal->rollup_chunks == 0 || seal->rollup_chunks != segment->rollups->len ||
        seal->sources.definitions != segment->counts.definitions ||
        seal->sources.samples != segment->counts.samples)
        return NULL;
    StoredSegment *rollup_dictionary =
        g_tree_lookup(set->rollup_dictionaries, GUINT_TO_POINTER(seal->rollup_dictionary));
    return rollup_dictionary->malformed ? NULL : rollup_dictionary;
}

bool segments_drop_oldest(SegmentSet *set, uint64_t *end_ns)
{
    if (g_tree_nnodes(set->segments) <= 1)
        return false;
    StoredSegment *oldest = segments_next(set, NULL);
    *end_ns = oldest->range.to_ns;
    uncache(set, oldest);
    set->memory_bytes -= oldest->memory_bytes;
    set->first_id = (uint64_t)oldest->id + 1;
    g_tree_remove(set->segments, GUINT_TO_POINTER(oldest->id));
    return true;
}

bool segments_interrupted(const SegmentSet *set)
{
    return set->interrupt != NULL && set->interrupt(set->interrupt_user);
}

static void list_chunks(SegmentSet *set, StoredSegment *segment)
{
    g_autoptr(GPtrArray) found = chunk_list_new();
    for (guint i = 0; i < segment->extents->len; i++)
        set->read_error.failed |= !extent_list(&g_array_index(segment->extents, FileExtent, i),
                                               belongs_to, segment, found);
    segment->all_definitions = chunk_list_new();
    segment->all_rows = chunk_list_new();
    for (guint i = 0; i < found->len; i++)
        g_ptr_array_add(list_for(segment, chunk_info(found->pdata[i])->kind) == segment->rows
                            ? segment->all_rows
                            : segment->all_definitions,
                        chunk_ref(found->pdata[i]));
    g_ptr_array_extend(segment->all_definitions, segment->definitions, copy_chunk, NULL);
    g_ptr_array_extend(segment->all_rows, segment->rows, copy_chunk, NULL);
}

/* Counts what the segment now takes, and makes room for it. */
static void fit_cache(SegmentSet *set, StoredSegment *segment)
{
    const uint64_t chunk_count = segment->all_definitions->len + segment->all_rows->len;
    set->cached_bytes -= segment->cached_bytes;
    segment->cached_bytes =
        (segment->extents->len > 0 ? chunk_count * LISTED_CHUNK_BYTES : 0) +
        (segment->dictionary != NULL ? dictionary_memory_bytes(segment->dictionary) : 0);
    set->cached_bytes += segment->cached_bytes;
    while (set->cached_bytes > set->cache_limit_bytes && set->cache.length > 1)
        uncache(set, g_queue_peek_tail(&set->cache));
}

const GPtrArray *segments_load_rows(SegmentSet *set, StoredSegment *segment)
{
    if (segment->all_rows == NULL)
        list_chunks(set, segment);
    else
        g_queue_unlink(&set->cache, &segment->cache_link);
    g_queue_push_head_link(&set->cache, &segment->cache_link);
    fit_cache(set, segment);
    return segment->all_rows;
}

const Dictionary *segments_load_dictionary(SegmentSet *set, StoredSegment *segment)
{
    segments_load_rows(set, segment);
    if (segment->dictionary == NULL)
        segment->dictionary = dictionary_new(segment->id);
    for (; segment->applied < segment->all_definitions->len && !segments_interrupted(set);
         segment->applied++) {
        const Chunk *chunk = g_ptr_array_index(segment->all_definitions, segment->applied);
        if (!dictionary_add_chunk(segment->dictionary, chunk, false)) {
            segment->malformed = true;
            read_error_note(&set->read_error, chunk);
        }
    }
    fit_cache(set, segment);
    return segment->dictionary;
}

#include "segments.h"

#include "decode.h"
#include "usage_rows.h"

typedef struct {
    uint32_t id;
    TimeRange range;
    uint64_t memory_bytes;
    GArray *roll_calls;     /* their times, as uint64_t */
    GPtrArray *definitions; /* CHUNK_DICTIONARY and CHUNK_NAMES */
    GPtrArray *rows;        /* CHUNK_SAMPLES, CHUNK_LOSSES and CHUNK_USAGE */

    Dictionary *dictionary; /* NULL unless cached */
    guint applied;          /* definitions that the dictionary holds */
    uint64_t cached_bytes;
    GList cache_link;
} Segment;

struct SegmentSet {
    GTree *segments;
    uint64_t first_id; /* older segments have been dropped */
    uint64_t memory_bytes;
    GQueue cache; /* the most recently used first */
    uint64_t cached_bytes;
    uint64_t cache_limit_bytes;
    bool met_damage;
};

static gint compare_ids(gconstpointer a, gconstpointer b, gpointer user G_GNUC_UNUSED)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

static void free_segment(gpointer user)
{
    Segment *segment = user;
    g_ptr_array_unref(segment->definitions);
    g_ptr_array_unref(segment->rows);
    g_array_unref(segment->roll_calls);
    g_clear_pointer(&segment->dictionary, dictionary_free);
    g_free(segment);
}

SegmentSet *segments_new(uint64_t cache_bytes)
{
    SegmentSet *set = g_new0(SegmentSet, 1);
    set->segments = g_tree_new_full(compare_ids, NULL, NULL, free_segment);
    set->cache_limit_bytes = cache_bytes;
    return set;
}

void segments_free(SegmentSet *set)
{
    g_tree_unref(set->segments);
    g_free(set);
}

/* The segment after `previous`, or the first. NULL past the last. */
static Segment *next_segment(const SegmentSet *set, const Segment *previous)
{
    GTreeNode *node = previous == NULL
                          ? g_tree_node_first(set->segments)
                          : g_tree_upper_bound(set->segments, GUINT_TO_POINTER(previous->id));
    return node != NULL ? g_tree_node_value(node) : NULL;
}

SegmentSet *segments_copy(const SegmentSet *set)
{
    SegmentSet *copy = segments_new(set->cache_limit_bytes);
    for (Segment *segment = NULL; (segment = next_segment(set, segment)) != NULL;) {
        for (guint i = 0; i < segment->definitions->len; i++)
            segments_add_chunk(copy, g_ptr_array_index(segment->definitions, i));
        for (guint i = 0; i < segment->rows->len; i++)
            segments_add_chunk(copy, g_ptr_array_index(segment->rows, i));
    }
    return copy;
}

void segments_add_chunk(SegmentSet *set, Chunk *chunk)
{
    const ChunkLabel *label = chunk_label(chunk);
    if (label->segment < set->first_id)
        return;
    Segment *segment = g_tree_lookup(set->segments, GUINT_TO_POINTER(label->segment));
    if (segment == NULL) {
        segment = g_new0(Segment, 1);
        segment->id = label->segment;
        segment->definitions = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_unref);
        segment->rows = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_unref);
        segment->roll_calls = g_array_new(false, false, sizeof(uint64_t));
        segment->cache_link.data = segment;
        g_tree_insert(set->segments, GUINT_TO_POINTER(segment->id), segment);
    }
    segment->range = range_union(segment->range, label->range);
    if (label->kind == CHUNK_USAGE && label->profile == LABEL_ROLL_CALL)
        g_array_append_val(segment->roll_calls, label->range.from_ns);
    if (label->kind == CHUNK_DICTIONARY || label->kind == CHUNK_NAMES)
        g_ptr_array_add(segment->definitions, chunk_ref(chunk));
    else if (label->kind == CHUNK_SAMPLES || label->kind == CHUNK_LOSSES ||
             label->kind == CHUNK_USAGE)
        g_ptr_array_add(segment->rows, chunk_ref(chunk));
    else
        return;
    segment->memory_bytes += chunk_memory_bytes(chunk);
    set->memory_bytes += chunk_memory_bytes(chunk);
}

static void uncache(SegmentSet *set, Segment *segment)
{
    if (segment->dictionary == NULL)
        return;
    g_queue_unlink(&set->cache, &segment->cache_link);
    g_clear_pointer(&segment->dictionary, dictionary_free);
    set->cached_bytes -= segment->cached_bytes;
    segment->cached_bytes = 0;
    segment->applied = 0;
}

bool segments_drop_oldest(SegmentSet *set, uint64_t *end_ns)
{
    if (g_tree_nnodes(set->segments) <= 1)
        return false;
    Segment *oldest = next_segment(set, NULL);
    *end_ns = oldest->range.to_ns;
    uncache(set, oldest);
    set->memory_bytes -= oldest->memory_bytes;
    set->first_id = (uint64_t)oldest->id + 1;
    g_tree_remove(set->segments, GUINT_TO_POINTER(oldest->id));
    return true;
}

uint64_t segments_memory_bytes(const SegmentSet *set)
{
    return set->memory_bytes;
}

bool segments_met_damage(const SegmentSet *set)
{
    return set->met_damage;
}

static const Dictionary *load_dictionary(SegmentSet *set, Segment *segment)
{
    if (segment->dictionary == NULL)
        segment->dictionary = dictionary_new(segment->id);
    else
        g_queue_unlink(&set->cache, &segment->cache_link);
    g_queue_push_head_link(&set->cache, &segment->cache_link);

    for (; segment->applied < segment->definitions->len; segment->applied++) {
        const Chunk *chunk = g_ptr_array_index(segment->definitions, segment->applied);
        if (!dictionary_add_chunk(segment->dictionary, chunk))
            set->met_damage = true;
    }
    set->cached_bytes -= segment->cached_bytes;
    segment->cached_bytes = dictionary_memory_bytes(segment->dictionary);
    set->cached_bytes += segment->cached_bytes;
    while (set->cached_bytes > set->cache_limit_bytes && set->cache.length > 1)
        uncache(set, g_queue_peek_tail(&set->cache));
    return segment->dictionary;
}

/* Walks the row chunks of one kind and profile that touch a range. */
typedef struct {
    SegmentSet *set;
    ChunkLabel wanted;
    Rows *rows;
    GByteArray *scratch;
} Search;

/* Decodes the segment's next such chunk from `*index` on. False where there is none. */
static bool next_rows(const Search *search, const Segment *segment, guint *index)
{
    if (!range_overlaps(segment->range, search->wanted.range))
        return false;
    while (*index < segment->rows->len) {
        const Chunk *chunk = g_ptr_array_index(segment->rows, (*index)++);
        const ChunkLabel *label = chunk_label(chunk);
        if (label->kind != search->wanted.kind ||
            (label->profile != search->wanted.profile && label->kind != CHUNK_USAGE) ||
            !range_overlaps(label->range, search->wanted.range))
            continue;
        if (rows_decode(search->rows, chunk, search->scratch))
            return true;
        search->set->met_damage = true;
    }
    return false;
}

static void replace_unknown_ids(uint64_t *ids, size_t count, uint64_t limit, uint64_t missing)
{
    for (size_t i = 0; i < count; i++)
        ids[i] = ids[i] < limit ? ids[i] : missing;
}

static void cut_spans(Rows *rows, TimeRange range)
{
    uint64_t *const *columns = rows->columns;
    for (size_t i = rows->zeros[COLUMN_SPAN]; i < rows->count; i++) {
        const uint64_t time_ns = columns[COLUMN_TIME][i];
        const TimeRange whole = {time_ns, time_ns + columns[COLUMN_SPAN][i]};
        const TimeRange part = range_intersect(whole, range);
        if (range_length_ns(part) == 0)
            continue;
        columns[COLUMN_TIME][i] = part.from_ns;
        columns[COLUMN_SPAN][i] = range_length_ns(part);
        if (columns[COLUMN_WEIGHT][i] != 0)
            columns[COLUMN_WEIGHT][i] = range_share(whole, part, columns[COLUMN_WEIGHT][i]);
    }
}

static void scan_segment(const Search *search, Segment *segment, const SampleVisitor *visitor,
                         void *user)
{
    const Dictionary *dictionary = NULL;
    for (guint index = 0; next_rows(search, segment, &index);) {
        if (dictionary == NULL) {
            dictionary = load_dictionary(search->set, segment);
            if (visitor->begin != NULL)
                visitor->begin(dictionary, user);
        }
        uint64_t *const *columns = search->rows->columns;
        const size_t count = search->rows->count;
        replace_unknown_ids(columns[COLUMN_STACK], count, dictionary_stack_count(dictionary),
                            STACK_MISSING);
        if (search->rows->zeros[COLUMN_OBJECT] < count)
            replace_unknown_ids(columns[COLUMN_OBJECT], count, dictionary_stack_count(dictionary),
                                STACK_MISSING);
        replace_unknown_ids(columns[COLUMN_TASK], count, dictionary_task_count(dictionary), 0);
        cut_spans(search->rows, search->wanted.range);
        const SampleBlock block = rows_as_block(search->rows);
        visitor->block(&block, user);
    }
    if (dictionary != NULL && visitor->end != NULL)
        visitor->end(user);
}

void segments_scan(SegmentSet *set, uint8_t profile, TimeRange range, const SampleVisitor *visitor,
                   void *user)
{
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    const Search search = {set, {CHUNK_SAMPLES, profile, 0, range}, &rows, scratch};
    for (Segment *segment = NULL; (segment = next_segment(set, segment)) != NULL;) {
        scan_segment(&search, segment, visitor, user);
    }
}

void segments_each_loss(SegmentSet *set, uint8_t profile, TimeRange range, LossVisitor visit,
                        void *user)
{
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    const Search search = {set, {CHUNK_LOSSES, profile, 0, range}, &rows, scratch};
    for (Segment *segment = NULL; (segment = next_segment(set, segment)) != NULL;) {
        for (guint index = 0; next_rows(&search, segment, &index);) {
            for (size_t i = 0; i < rows.count; i++) {
                const uint64_t time_ns = rows.columns[COLUMN_TIME][i];
                const Losses losses = {rows.columns[COLUMN_LOST][i],
                                       rows.columns[COLUMN_THROTTLED][i]};
                if (range_contains(range, time_ns))
                    visit(time_ns, losses, user);
            }
        }
    }
}

static uint64_t last_roll_call_ns(const SegmentSet *set, uint64_t by_ns)
{
    uint64_t last_ns = 0;
    for (Segment *segment = NULL; (segment = next_segment(set, segment)) != NULL;) {
        for (guint i = 0; i < segment->roll_calls->len; i++) {
            const uint64_t time_ns = g_array_index(segment->roll_calls, uint64_t, i);
            last_ns = time_ns <= by_ns ? MAX(last_ns, time_ns) : last_ns;
        }
    }
    return last_ns;
}

void segments_each_usage(SegmentSet *set, TimeRange range, UsageVisitor visit, void *user)
{
    g_auto(Rows) rows = USAGE_ROWS_EMPTY;
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    range.from_ns = last_roll_call_ns(set, range.from_ns);
    const Search search = {set, {CHUNK_USAGE, 0, 0, range}, &rows, scratch};
    for (Segment *segment = NULL; (segment = next_segment(set, segment)) != NULL;) {
        for (guint index = 0; next_rows(&search, segment, &index);)
            usage_rows_visit(&rows, load_dictionary(set, segment), visit, user);
    }
}

void segments_each_dictionary(SegmentSet *set, TimeRange range,
                              void (*visit)(const Dictionary *dictionary, void *user), void *user)
{
    for (Segment *segment = NULL; (segment = next_segment(set, segment)) != NULL;) {
        if (range_overlaps(segment->range, range))
            visit(load_dictionary(set, segment), user);
    }
}

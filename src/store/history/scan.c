/* The functions of store.h that read samples, losses, process usage and dictionaries. */
#include "../format/dictionary_decoder.h"
#include "../format/sample_rows.h"
#include "../format/usage_rows.h"
#include "rollup_reader.h"
#include "store_state.h"

/* Walks the row chunks of one kind and profile that touch a range. */
typedef struct {
    SegmentSet *set;
    ChunkInfo wanted;
    Rows *rows;
} RowScan;

/* The row chunks of a segment that touches the range; else NULL. */
static const GPtrArray *list_rows(const RowScan *scan, StoredSegment *segment)
{
    return range_overlaps(segment->range, scan->wanted.range) && !segments_interrupted(scan->set)
               ? segments_load_rows(scan->set, segment)
               : NULL;
}

/* Decodes the next such chunk from `*index` on. NULL where there is none. */
static const Chunk *next_rows(const RowScan *scan, const GPtrArray *chunks, guint *index)
{
    while (chunks != NULL && *index < chunks->len) {
        const Chunk *chunk = g_ptr_array_index(chunks, (*index)++);
        const ChunkInfo *info = chunk_info(chunk);
        if (info->kind != scan->wanted.kind ||
            (info->profile != scan->wanted.profile && info->kind != CHUNK_USAGE) ||
            !range_overlaps(info->range, scan->wanted.range))
            continue;
        if (segments_interrupted(scan->set))
            return NULL;
        if (rows_decode(scan->rows, chunk))
            return chunk;
        read_error_note(&scan->set->read_error, chunk);
    }
    return NULL;
}

/* Cuts each sample that crosses an edge of the range to the share that lies inside. */
static void cut_spans(Rows *rows, TimeRange range)
{
    if (!rows_have(rows, COLUMN_SPAN))
        return;
    uint64_t *times_ns = rows_edit(rows, COLUMN_TIME);
    uint64_t *spans_ns = rows_edit(rows, COLUMN_SPAN);
    uint64_t *weights = rows_edit(rows, COLUMN_WEIGHT);
    for (size_t i = 0; i < rows->count; i++) {
        const TimeRange whole = {times_ns[i], times_ns[i] + spans_ns[i]};
        const TimeRange part = range_intersect(whole, range);
        if (range_length_ns(part) == 0)
            continue;
        times_ns[i] = part.from_ns;
        spans_ns[i] = range_length_ns(part);
        if (weights[i] != 0)
            weights[i] = range_share(whole, part, weights[i]);
    }
}

/* A dictionary without stacks, for the caller to free. The segment's rows have to be loaded. */
static Dictionary *read_tasks(SegmentSet *set, const StoredSegment *segment)
{
    Dictionary *dictionary = dictionary_new(segment->id);
    for (guint i = 0; i < segment->all_definitions->len; i++) {
        if (!dictionary_add_chunk(dictionary, segment->all_definitions->pdata[i], true))
            read_error_note(&set->read_error, segment->all_definitions->pdata[i]);
    }
    return dictionary;
}

static void scan_segment(const RowScan *scan, StoredSegment *segment, const Profile *profile,
                         const SampleVisitor *visitor, void *user)
{
    const Dictionary *dictionary = NULL;
    g_autoptr(Dictionary) tasks = NULL;
    const GPtrArray *chunks = list_rows(scan, segment);
    const Chunk *chunk = NULL;
    for (guint index = 0; (chunk = next_rows(scan, chunks, &index)) != NULL;) {
        if (dictionary == NULL) {
            if (visitor->ignores_stacks && segment->dictionary == NULL && segment->rollups->len > 0)
                tasks = read_tasks(scan->set, segment);
            dictionary = tasks != NULL ? tasks : segments_load_dictionary(scan->set, segment);
            if (visitor->begin != NULL)
                visitor->begin(dictionary, user);
        }
        cut_spans(scan->rows, scan->wanted.range);
        const SampleBlock block = sample_rows_resolve(scan->rows, chunk, profile, dictionary);
        visitor->block(&block, user);
    }
    if (dictionary != NULL && visitor->end != NULL)
        visitor->end(user);
}

static uint8_t profile_id(const Store *store, const Profile *profile)
{
    return (uint8_t)(profile - store->catalog.profiles);
}

void store_scan(Store *store, const Profile *profile, TimeRange range, const SampleVisitor *visitor,
                void *user)
{
    if (profile == NULL)
        return;
    SegmentSet *set = store->segments;
    g_auto(Rows) rows = {0};
    const RowScan scan = {set, {CHUNK_SAMPLES, profile_id(store, profile), 0, range}, &rows};
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (StoredSegment *segment = NULL; (segment = segments_next(set, segment)) != NULL;) {
        if (segment->counts.samples > 0 && range_overlaps(segment->range, range))
            g_ptr_array_add(pending, segment);
    }
    if (visitor->takes_rollups != NULL)
        rollup_reader_run(set, profile, scan.wanted, pending, visitor, user);
    for (guint i = 0; i < pending->len; i++)
        scan_segment(&scan, pending->pdata[i], profile, visitor, user);
}

static void add_losses(uint64_t time_ns G_GNUC_UNUSED, Losses losses, void *user)
{
    Losses *sum = user;
    sum->lost += losses.lost;
    sum->throttled += losses.throttled;
}

/*
 * If `listed` is set, a segment that lies wholly in the range is not read from the disk. The totals
 * that its indexes list are added to `listed` instead.
 */
static void scan_losses(Store *store, const Profile *profile, TimeRange range, Losses *listed,
                        LossVisitor visit, void *user)
{
    if (profile == NULL)
        return;
    SegmentSet *set = store->segments;
    const ChunkInfo wanted = {CHUNK_LOSSES, profile_id(store, profile), 0, range};
    g_auto(Rows) rows = {0};
    const RowScan scan = {set, wanted, &rows};
    for (StoredSegment *segment = NULL; (segment = segments_next(set, segment)) != NULL;) {
        if (!range_overlaps(segment->range, wanted.range))
            continue;
        bool on_disk = false;
        for (guint i = 0; i < segment->losses->len; i++) {
            const ProfileLosses *entry = &g_array_index(segment->losses, ProfileLosses, i);
            if (entry->profile != wanted.profile)
                continue;
            on_disk = listed == NULL || !range_covers(wanted.range, segment->range);
            if (!on_disk)
                add_losses(0, entry->losses, listed);
        }
        const GPtrArray *chunks = on_disk ? list_rows(&scan, segment) : segment->rows;
        for (guint index = 0; next_rows(&scan, chunks, &index);) {
            for (size_t i = 0; i < rows.count; i++) {
                const uint64_t time_ns = rows.columns[COLUMN_TIME][i];
                const Losses losses = {rows.columns[COLUMN_LOST][i],
                                       rows.columns[COLUMN_THROTTLED][i]};
                if (range_contains(wanted.range, time_ns))
                    visit(time_ns, losses, user);
            }
        }
    }
}

void store_each_loss(Store *store, const Profile *profile, TimeRange range, LossVisitor visit,
                     void *user)
{
    scan_losses(store, profile, range, NULL, visit, user);
}

Losses store_losses(Store *store, const Profile *profile, TimeRange range)
{
    Losses sum = {0};
    scan_losses(store, profile, range, &sum, add_losses, &sum);
    return sum;
}

static uint64_t last_keyframe_ns(const SegmentSet *set, uint64_t by_ns)
{
    uint64_t last_ns = 0;
    for (StoredSegment *segment = NULL; (segment = segments_next(set, segment)) != NULL;) {
        for (guint i = 0; i < segment->keyframes->len; i++) {
            const uint64_t time_ns = g_array_index(segment->keyframes, uint64_t, i);
            last_ns = time_ns <= by_ns ? MAX(last_ns, time_ns) : last_ns;
        }
    }
    return last_ns;
}

void store_each_usage(Store *store, TimeRange range, UsageVisitor visit, void *user)
{
    /* An earlier run's keyframe does not tell who lives now: the machine may have rebooted. */
    const RunSpan *run_span = store_run_span_at(store, range.from_ns);
    const uint64_t from_ns = run_span != NULL ? run_span->after_ns + 1 : 0;
    SegmentSet *set = store->segments;
    g_auto(Rows) rows = {0};
    range.from_ns = last_keyframe_ns(set, range.from_ns);
    const RowScan scan = {set, {CHUNK_USAGE, 0, 0, range}, &rows};
    for (StoredSegment *segment = NULL; (segment = segments_next(set, segment)) != NULL;) {
        const GPtrArray *chunks = list_rows(&scan, segment);
        for (guint index = 0; next_rows(&scan, chunks, &index);)
            usage_rows_visit(&rows, segments_load_dictionary(set, segment), from_ns, visit, user);
    }
}

/* For each stack, whether it has a frame that the visitor selects. NULL if it selects none. */
static bool *select_stacks(const Dictionary *rollup_dictionary, const DictionaryVisitor *visitor,
                           void *user)
{
    g_autofree bool *frames = g_new0(bool, dictionary_frame_count(rollup_dictionary));
    if (!visitor->select_frames(rollup_dictionary, frames, user))
        return NULL;
    const StackNode *nodes = dictionary_stacks(rollup_dictionary);
    bool *stacks = g_new0(bool, dictionary_stack_count(rollup_dictionary));
    for (uint32_t id = STACK_FIRST; id < dictionary_stack_count(rollup_dictionary); id++)
        stacks[id] = frames[nodes[id].frame] || stacks[nodes[id].parent];
    return stacks;
}

static bool rollups_use_stack(const StoredSegment *segment, const bool *stacks,
                              uint32_t stack_count)
{
    g_auto(Rows) rows = {0};
    for (guint i = 0; i < segment->rollups->len; i++) {
        if (!rows_decode(&rows, segment->rollups->pdata[i]))
            return true;
        for (uint32_t row = 0; row < rows.count; row++) {
            const uint64_t stack = rows.columns[COLUMN_STACK][row];
            if (stack >= stack_count || stacks[stack])
                return true;
        }
    }
    return false;
}

void store_each_dictionary(Store *store, TimeRange range, const DictionaryVisitor *visitor,
                           void *user)
{
    /* A wait may have begun before the run did, which puts its segment's start there too. */
    range.from_ns = range.from_ns <= store_span(store).from_ns ? 0 : range.from_ns;
    SegmentSet *set = store->segments;
    const StoredSegment *checked = NULL;
    g_autofree bool *stacks = NULL;
    uint32_t stack_count = 0;
    for (StoredSegment *segment = NULL; (segment = segments_next(set, segment)) != NULL;) {
        if (!range_overlaps(segment->range, range))
            continue;
        StoredSegment *rollup_dictionary =
            visitor->select_frames != NULL && range_covers(range, segment->range)
                ? segments_rollup_dictionary_of(set, segment)
                : NULL;
        if (rollup_dictionary != NULL && rollup_dictionary != checked) {
            const Dictionary *dictionary = segments_load_dictionary(set, rollup_dictionary);
            checked = rollup_dictionary;
            stack_count = dictionary_stack_count(dictionary);
            g_free(stacks);
            stacks = select_stacks(dictionary, visitor, user);
        }
        if (rollup_dictionary != NULL && !rollup_dictionary->malformed &&
            (stacks == NULL || !rollups_use_stack(segment, stacks, stack_count)))
            continue;
        if (!visitor->visit(segments_load_dictionary(set, segment), user))
            return;
    }
}

/* Reads what a SegmentSet holds of a range. */
#include "../format/dictionary_decoder.h"
#include "../format/sample_rows.h"
#include "../format/usage_rows.h"
#include "rollup_reader.h"
#include "segment.h"

/* Walks the row chunks of one kind and profile that touch a range. */
typedef struct {
    SegmentSet *set;
    ChunkInfo wanted;
    Rows *rows;
    GByteArray *scratch;
} RowScan;

/* The row chunks of a segment that touches the range; else NULL. */
static const GPtrArray *list_rows(const RowScan *search, StoredSegment *segment)
{
    return range_overlaps(segment->range, search->wanted.range) &&
                   !segments_interrupted(search->set)
               ? segments_load_rows(search->set, segment)
               : NULL;
}

/* Decodes the next such chunk from `*index` on. NULL where there is none. */
static const Chunk *next_rows(const RowScan *search, const GPtrArray *chunks, guint *index)
{
    while (chunks != NULL && *index < chunks->len) {
        const Chunk *chunk = g_ptr_array_index(chunks, (*index)++);
        const ChunkInfo *label = chunk_info(chunk);
        if (label->kind != search->wanted.kind ||
            (label->profile != search->wanted.profile && label->kind != CHUNK_USAGE) ||
            !range_overlaps(label->range, search->wanted.range))
            continue;
        if (segments_interrupted(search->set))
            return NULL;
        if (rows_decode(search->rows, chunk, search->scratch))
            return chunk;
        read_error_note(&search->set->read_error, chunk);
    }
    return NULL;
}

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

/* For the caller to free. The segment's rows have to be loaded. */
static Dictionary *read_tasks(SegmentSet *set, const StoredSegment *segment)
{
    Dictionary *dictionary = dictionary_new(segment->id);
    for (guint i = 0; i < segment->all_definitions->len; i++) {
        if (!dictionary_add_tasks(dictionary, segment->all_definitions->pdata[i]))
            read_error_note(&set->read_error, segment->all_definitions->pdata[i]);
    }
    return dictionary;
}

static void scan_segment(const RowScan *search, StoredSegment *segment, const Profile *profile,
                         const SampleVisitor *visitor, void *user)
{
    const Dictionary *dictionary = NULL;
    g_autoptr(Dictionary) tasks = NULL;
    const GPtrArray *chunks = list_rows(search, segment);
    const Chunk *chunk = NULL;
    for (guint index = 0; (chunk = next_rows(search, chunks, &index)) != NULL;) {
        if (dictionary == NULL) {
            if (visitor->ignores_stacks && segment->dictionary == NULL && segment->sums->len > 0)
                tasks = read_tasks(search->set, segment);
            dictionary = tasks != NULL ? tasks : segments_load_dictionary(search->set, segment);
            if (visitor->begin != NULL)
                visitor->begin(dictionary, user);
        }
        cut_spans(search->rows, search->wanted.range);
        const SampleBlock block = sample_rows_resolve(search->rows, chunk, profile, dictionary);
        visitor->block(&block, user);
    }
    if (dictionary != NULL && visitor->end != NULL)
        visitor->end(user);
}

void segments_scan(SegmentSet *set, const Profile *profile, uint8_t id, TimeRange range,
                   const SampleVisitor *visitor, void *user)
{
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    const RowScan search = {set, {CHUNK_SAMPLES, id, 0, range}, &rows, scratch};
    g_autoptr(GPtrArray) unsummed = g_ptr_array_new();
    for (StoredSegment *segment = NULL; (segment = segments_next(set, segment)) != NULL;) {
        if (segment->counts.samples > 0 && range_overlaps(segment->range, range))
            g_ptr_array_add(unsummed, segment);
    }
    if (visitor->takes_rollups != NULL)
        rollup_reader_run(set, profile, search.wanted, unsummed, visitor, user);
    for (guint i = 0; i < unsummed->len; i++)
        scan_segment(&search, unsummed->pdata[i], profile, visitor, user);
}

static void add_losses(uint64_t time_ns G_GNUC_UNUSED, Losses losses, void *user)
{
    Losses *sum = user;
    sum->lost += losses.lost;
    sum->throttled += losses.throttled;
}

/* With `listed`, adds to it what indexes say of segments inside the range, and skips those rows. */
static void scan_losses(SegmentSet *set, ChunkInfo wanted, Losses *listed, LossVisitor visit,
                        void *user)
{
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    const RowScan search = {set, wanted, &rows, scratch};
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
        const GPtrArray *chunks = on_disk ? list_rows(&search, segment) : segment->rows;
        for (guint index = 0; next_rows(&search, chunks, &index);) {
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

void segments_each_loss(SegmentSet *set, uint8_t profile, TimeRange range, LossVisitor visit,
                        void *user)
{
    scan_losses(set, (ChunkInfo){CHUNK_LOSSES, profile, 0, range}, NULL, visit, user);
}

Losses segments_losses(SegmentSet *set, uint8_t profile, TimeRange range)
{
    Losses sum = {0};
    scan_losses(set, (ChunkInfo){CHUNK_LOSSES, profile, 0, range}, &sum, add_losses, &sum);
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

void segments_each_usage(SegmentSet *set, TimeRange range, UsageVisitor visit, void *user)
{
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    range.from_ns = last_keyframe_ns(set, range.from_ns);
    const RowScan search = {set, {CHUNK_USAGE, 0, 0, range}, &rows, scratch};
    for (StoredSegment *segment = NULL; (segment = segments_next(set, segment)) != NULL;) {
        const GPtrArray *chunks = list_rows(&search, segment);
        for (guint index = 0; next_rows(&search, chunks, &index);)
            usage_rows_visit(&rows, segments_load_dictionary(set, segment), visit, user);
    }
}

/* A verdict for each of the rollup dictionary's stacks, or NULL where no frame matters. */
static bool *sift_stacks(const Dictionary *rollup_dictionary, const DictionaryVisitor *visitor,
                         void *user)
{
    g_autofree bool *frames = g_new0(bool, dictionary_frame_count(rollup_dictionary));
    if (!visitor->sift(rollup_dictionary, frames, user))
        return NULL;
    const StackNode *nodes = dictionary_stacks(rollup_dictionary);
    bool *stacks = g_new0(bool, dictionary_stack_count(rollup_dictionary));
    for (uint32_t id = STACK_FIRST; id < dictionary_stack_count(rollup_dictionary); id++)
        stacks[id] = frames[nodes[id].frame] || stacks[nodes[id].parent];
    return stacks;
}

static bool sums_hold(const StoredSegment *segment, const bool *stacks, uint32_t stack_count)
{
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    for (guint i = 0; i < segment->sums->len; i++) {
        if (!rows_decode(&rows, segment->sums->pdata[i], scratch))
            return true;
        for (uint32_t row = 0; row < rows.count; row++) {
            const uint64_t stack = rows.columns[COLUMN_STACK][row];
            if (stack >= stack_count || stacks[stack])
                return true;
        }
    }
    return false;
}

void segments_each_dictionary(SegmentSet *set, TimeRange range, const DictionaryVisitor *visitor,
                              void *user)
{
    const StoredSegment *sifted = NULL;
    g_autofree bool *stacks = NULL;
    uint32_t stack_count = 0;
    for (StoredSegment *segment = NULL; (segment = segments_next(set, segment)) != NULL;) {
        if (!range_overlaps(segment->range, range))
            continue;
        StoredSegment *rollup_dictionary =
            visitor->sift != NULL && range_covers(range, segment->range)
                ? segments_rollup_dictionary_of(set, segment)
                : NULL;
        if (rollup_dictionary != NULL && rollup_dictionary != sifted) {
            const Dictionary *dictionary = segments_load_dictionary(set, rollup_dictionary);
            sifted = rollup_dictionary;
            stack_count = dictionary_stack_count(dictionary);
            g_free(stacks);
            stacks = sift_stacks(dictionary, visitor, user);
        }
        if (rollup_dictionary != NULL && !rollup_dictionary->malformed &&
            (stacks == NULL || !sums_hold(segment, stacks, stack_count)))
            continue;
        if (!visitor->visit(segments_load_dictionary(set, segment), user))
            return;
    }
}

#include "rollup_reader.h"

#include "../format/sample_rows.h"

/* The visitor gets one `begin` and one `end` for all rollups that share a dictionary. */
typedef struct {
    SegmentSet *set;
    const Profile *profile;
    ChunkInfo wanted;
    const SampleVisitor *visitor;
    void *user;
    const StoredSegment *rollup_dictionary;
    const Dictionary *dictionary; /* NULL where the visitor cannot use that rollup dictionary */
    Rows rows;
} RollupReader;

/* How many successive segments, from this one on, have valid rollups with one dictionary. */
typedef struct {
    StoredSegment *rollup_dictionary; /* NULL if this one has none */
    guint length;
} RollupStreak;

static void end_rollup_dictionary(RollupReader *reader)
{
    if (reader->dictionary != NULL && reader->visitor->end != NULL)
        reader->visitor->end(reader->user);
    reader->dictionary = NULL;
}

static bool begin_rollup_dictionary(RollupReader *reader, StoredSegment *rollup_dictionary)
{
    /* No recorder returns to an earlier dictionary, and a file that did would be slow to read. */
    if (reader->rollup_dictionary != NULL && rollup_dictionary->id < reader->rollup_dictionary->id)
        return false;
    if (reader->rollup_dictionary != rollup_dictionary) {
        end_rollup_dictionary(reader);
        reader->rollup_dictionary = rollup_dictionary;
        const Dictionary *dictionary = segments_load_dictionary(reader->set, rollup_dictionary);
        if (rollup_dictionary->malformed ||
            !reader->visitor->takes_rollups(dictionary, reader->user))
            return false;
        reader->dictionary = dictionary;
        reader->visitor->begin(dictionary, reader->user);
    }
    return reader->dictionary != NULL;
}

/* Visits the wanted profile's chunks. If any is unusable, it visits none and returns false. */
static bool visit_chunks(RollupReader *reader, StoredSegment *rollup_dictionary,
                         void *const *rollups, size_t count)
{
    g_autoptr(GPtrArray) chunks = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const ChunkInfo *info = chunk_info(rollups[i]);
        if (info->profile != reader->wanted.profile ||
            !range_overlaps(info->range, reader->wanted.range))
            continue;
        if (!range_covers(reader->wanted.range, info->range) || !chunk_intact(rollups[i]))
            return false;
        g_ptr_array_add(chunks, rollups[i]);
    }
    if (chunks->len > 0 && !begin_rollup_dictionary(reader, rollup_dictionary))
        return false;
    for (guint i = 0; i < chunks->len && !segments_interrupted(reader->set); i++) {
        if (!rows_decode(&reader->rows, chunks->pdata[i]))
            read_error_note(&reader->set->read_error, chunks->pdata[i]);
        const SampleBlock block = sample_rows_resolve(&reader->rows, chunks->pdata[i],
                                                      reader->profile, reader->dictionary);
        reader->visitor->block(&block, reader->user);
    }
    return true;
}

/* Visits the largest rollup that starts at segments[0] and fits. Returns its segment count. */
static guint visit_largest(RollupReader *reader, StoredSegment *const *segments,
                           RollupStreak streak)
{
    const StoredSegment *first = segments[0];
    if (streak.rollup_dictionary == NULL || segments_interrupted(reader->set))
        return 0;
    for (guint i = first->merged_rollups != NULL ? first->merged_rollup_seals->len : 0; i-- > 0;) {
        const MergedRollupSeal *seal =
            &g_array_index(first->merged_rollup_seals, MergedRollupSeal, i);
        if (seal->segments <= streak.length && segments[seal->segments - 1]->id == seal->last &&
            visit_chunks(reader, streak.rollup_dictionary,
                         &first->merged_rollups->pdata[seal->chunks_so_far - seal->chunks],
                         seal->chunks))
            return (guint)seal->segments;
    }
    return visit_chunks(reader, streak.rollup_dictionary, first->rollups->pdata,
                        first->rollups->len);
}

void rollup_reader_run(SegmentSet *set, const Profile *profile, ChunkInfo wanted,
                       GPtrArray *segments, const SampleVisitor *visitor, void *user)
{
    StoredSegment **all = (StoredSegment **)segments->pdata;
    g_autofree RollupStreak *streaks = g_new0(RollupStreak, segments->len + 1);
    for (guint i = segments->len; i-- > 0;) {
        StoredSegment *rollup_dictionary = segments_rollup_dictionary_of(set, all[i]);
        const RollupStreak next = streaks[i + 1];
        streaks[i] = (RollupStreak){
            rollup_dictionary, 1 + (rollup_dictionary == next.rollup_dictionary ? next.length : 0)};
    }

    RollupReader reader = {set, profile, wanted, visitor, user};
    guint left = 0;
    for (guint i = 0; i < segments->len;) {
        const guint covered = visit_largest(&reader, &all[i], streaks[i]);
        if (covered == 0)
            all[left++] = all[i++];
        i += covered;
    }
    rows_clear(&reader.rows);
    end_rollup_dictionary(&reader);
    g_ptr_array_set_size(segments, (gint)left);
}

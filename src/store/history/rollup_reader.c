#include "rollup_reader.h"

#include "../format/sample_rows.h"

/* All sums of one rollup dictionary come within one begin and end. */
typedef struct {
    SegmentSet *set;
    const Profile *profile;
    ChunkInfo wanted;
    const SampleVisitor *visitor;
    void *user;
    const StoredSegment *rollup_dictionary;
    const Dictionary *dictionary; /* NULL where the visitor cannot use that rollup dictionary */
    Rows rows;
    GByteArray *scratch;
} RollupReader;

/* Whether a segment's sums are sound, and those of how many in a row, by one rollup dictionary,
 * from it on.
 */
typedef struct {
    StoredSegment *rollup_dictionary;
    guint alike;
} RollupStreak;

static void end_rollup_dictionary(RollupReader *feed)
{
    if (feed->dictionary != NULL && feed->visitor->end != NULL)
        feed->visitor->end(feed->user);
    feed->dictionary = NULL;
}

static bool begin_rollup_dictionary(RollupReader *feed, StoredSegment *rollup_dictionary)
{
    /* No recorder goes back to an rollup dictionary, and each return would cost as much as all of
     * it. */
    if (feed->rollup_dictionary != NULL && rollup_dictionary->id < feed->rollup_dictionary->id)
        return false;
    if (feed->rollup_dictionary != rollup_dictionary) {
        end_rollup_dictionary(feed);
        feed->rollup_dictionary = rollup_dictionary;
        const Dictionary *dictionary = segments_load_dictionary(feed->set, rollup_dictionary);
        if (rollup_dictionary->malformed || !feed->visitor->takes_rollups(dictionary, feed->user))
            return false;
        feed->dictionary = dictionary;
        feed->visitor->begin(dictionary, feed->user);
    }
    return feed->dictionary != NULL;
}

/* Feeds the wanted profile's among these, or else none of them, and then gives false. */
static bool feed_chunks(RollupReader *feed, StoredSegment *rollup_dictionary, void *const *sums,
                        size_t count)
{
    g_autoptr(GPtrArray) chunks = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const ChunkInfo *label = chunk_info(sums[i]);
        if (label->profile != feed->wanted.profile ||
            !range_overlaps(label->range, feed->wanted.range))
            continue;
        if (!range_covers(feed->wanted.range, label->range) || !chunk_intact(sums[i]))
            return false;
        g_ptr_array_add(chunks, sums[i]);
    }
    if (chunks->len > 0 && !begin_rollup_dictionary(feed, rollup_dictionary))
        return false;
    for (guint i = 0; i < chunks->len && !segments_interrupted(feed->set); i++) {
        if (!rows_decode(&feed->rows, chunks->pdata[i], feed->scratch))
            read_error_note(&feed->set->read_error, chunks->pdata[i]);
        const SampleBlock block =
            sample_rows_resolve(&feed->rows, chunks->pdata[i], feed->profile, feed->dictionary);
        feed->visitor->block(&block, feed->user);
    }
    return true;
}

/* Feeds the largest merged rollup that fits, or else the first's own sums. Gives for how many
 * segments. */
static guint feed_from(RollupReader *feed, StoredSegment *const *segments, RollupStreak standing)
{
    const StoredSegment *first = segments[0];
    if (standing.rollup_dictionary == NULL || segments_interrupted(feed->set))
        return 0;
    for (guint i = first->bundled != NULL ? first->merged_rollup_seals->len : 0; i-- > 0;) {
        const MergedRollupSeal *seal =
            &g_array_index(first->merged_rollup_seals, MergedRollupSeal, i);
        if (seal->segments <= standing.alike && segments[seal->segments - 1]->id == seal->last &&
            feed_chunks(feed, standing.rollup_dictionary,
                        &first->bundled->pdata[seal->chunks_so_far - seal->chunks], seal->chunks))
            return (guint)seal->segments;
    }
    return feed_chunks(feed, standing.rollup_dictionary, first->sums->pdata, first->sums->len);
}

void rollup_reader_run(SegmentSet *set, const Profile *profile, ChunkInfo wanted,
                       GPtrArray *segments, const SampleVisitor *visitor, void *user)
{
    StoredSegment **all = (StoredSegment **)segments->pdata;
    g_autofree RollupStreak *standings = g_new0(RollupStreak, segments->len + 1);
    for (guint i = segments->len; i-- > 0;) {
        StoredSegment *rollup_dictionary = segments_rollup_dictionary_of(set, all[i]);
        const RollupStreak next = standings[i + 1];
        standings[i] = (RollupStreak){
            rollup_dictionary, 1 + (rollup_dictionary == next.rollup_dictionary ? next.alike : 0)};
    }

    g_autoptr(GByteArray) scratch = g_byte_array_new();
    RollupReader feed = {set, profile, wanted, visitor, user, .scratch = scratch};
    guint left = 0;
    for (guint i = 0; i < segments->len;) {
        const guint fed = feed_from(&feed, &all[i], standings[i]);
        if (fed == 0)
            all[left++] = all[i++];
        i += fed;
    }
    rows_clear(&feed.rows);
    end_rollup_dictionary(&feed);
    g_ptr_array_set_size(segments, (gint)left);
}

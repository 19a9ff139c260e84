#include "sum_feed.h"

#include "../format/sample_rows.h"

/* All sums of one outline come within one begin and end. */
typedef struct {
    SegmentSet *set;
    const Profile *profile;
    ChunkLabel wanted;
    const SampleVisitor *visitor;
    void *user;
    const Segment *outline;
    const Dictionary *dictionary; /* NULL where the visitor cannot use that outline */
    Rows rows;
    GByteArray *scratch;
} SumFeed;

/* Whether a segment's sums are sound, and those of how many in a row, by one outline, from it on.
 */
typedef struct {
    Segment *outline;
    guint alike;
} Standing;

static void end_outline(SumFeed *feed)
{
    if (feed->dictionary != NULL && feed->visitor->end != NULL)
        feed->visitor->end(feed->user);
    feed->dictionary = NULL;
}

static bool begin_outline(SumFeed *feed, Segment *outline)
{
    /* No recorder goes back to an outline, and each return would cost as much as all of it. */
    if (feed->outline != NULL && outline->id < feed->outline->id)
        return false;
    if (feed->outline != outline) {
        end_outline(feed);
        feed->outline = outline;
        const Dictionary *dictionary = segments_load_dictionary(feed->set, outline);
        if (outline->malformed || !feed->visitor->takes_sums(dictionary, feed->user))
            return false;
        feed->dictionary = dictionary;
        feed->visitor->begin(dictionary, feed->user);
    }
    return feed->dictionary != NULL;
}

/* Feeds the wanted profile's among these, or else none of them, and then gives false. */
static bool feed_chunks(SumFeed *feed, Segment *outline, void *const *sums, size_t count)
{
    g_autoptr(GPtrArray) chunks = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const ChunkLabel *label = chunk_label(sums[i]);
        if (label->profile != feed->wanted.profile ||
            !range_overlaps(label->range, feed->wanted.range))
            continue;
        if (!range_covers(feed->wanted.range, label->range) || !chunk_intact(sums[i]))
            return false;
        g_ptr_array_add(chunks, sums[i]);
    }
    if (chunks->len > 0 && !begin_outline(feed, outline))
        return false;
    for (guint i = 0; i < chunks->len && !segments_interrupted(feed->set); i++) {
        if (!rows_decode(&feed->rows, chunks->pdata[i], feed->scratch))
            mishap_note(&feed->set->mishap, chunks->pdata[i]);
        const SampleBlock block =
            sample_rows_resolve(&feed->rows, chunks->pdata[i], feed->profile, feed->dictionary);
        feed->visitor->block(&block, feed->user);
    }
    return true;
}

/* Feeds the largest bundle that fits, or else the first's own sums. Gives for how many segments. */
static guint feed_from(SumFeed *feed, Segment *const *segments, Standing standing)
{
    const Segment *first = segments[0];
    if (standing.outline == NULL || segments_interrupted(feed->set))
        return 0;
    for (guint i = first->bundled != NULL ? first->bundle_seals->len : 0; i-- > 0;) {
        const BundleSeal *seal = &g_array_index(first->bundle_seals, BundleSeal, i);
        if (seal->segments <= standing.alike && segments[seal->segments - 1]->id == seal->last &&
            feed_chunks(feed, standing.outline,
                        &first->bundled->pdata[seal->chunks_so_far - seal->chunks], seal->chunks))
            return (guint)seal->segments;
    }
    return feed_chunks(feed, standing.outline, first->sums->pdata, first->sums->len);
}

void sum_feed_run(SegmentSet *set, const Profile *profile, ChunkLabel wanted, GPtrArray *segments,
                  const SampleVisitor *visitor, void *user)
{
    Segment **all = (Segment **)segments->pdata;
    g_autofree Standing *standings = g_new0(Standing, segments->len + 1);
    for (guint i = segments->len; i-- > 0;) {
        Segment *outline = segments_outline_of(set, all[i]);
        const Standing next = standings[i + 1];
        standings[i] = (Standing){outline, 1 + (outline == next.outline ? next.alike : 0)};
    }

    g_autoptr(GByteArray) scratch = g_byte_array_new();
    SumFeed feed = {set, profile, wanted, visitor, user, .scratch = scratch};
    guint left = 0;
    for (guint i = 0; i < segments->len;) {
        const guint fed = feed_from(&feed, &all[i], standings[i]);
        if (fed == 0)
            all[left++] = all[i++];
        i += fed;
    }
    rows_clear(&feed.rows);
    end_outline(&feed);
    g_ptr_array_set_size(segments, (gint)left);
}

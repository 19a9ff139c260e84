/* Compares the samples of two windows. */
#include "drilltop/query/diff.h"

#include <math.h>

#include "drilltop/base/idmap.h"
#include "drilltop/query/range.h"

/* The chance that noise alone makes some row of a diff significant. */
#define FALSE_ALARM_CHANCE 0.02
/* Two runs of the same program commonly differ by this much. */
#define MIN_RELATIVE_CHANGE 0.05
/* A row with fewer samples is never significant, so it does not count as a comparison. */
#define MIN_SAMPLES 8
/* Calling a change noise takes enough samples to rule out one of this share of the larger side. */
#define RULED_OUT_SHARE 0.5

TimeRange diff_stretch_before(const Store *store, TimeRange window)
{
    const TimeRange span = store_span(store);
    window = range_intersect(window, span);
    const uint64_t length_ns = MIN(range_length_ns(window), window.from_ns);
    return range_intersect((TimeRange){window.from_ns - length_ns, window.from_ns}, span);
}

/* How long the side's window is, within what its store has and without a folder's downtime. */
static double diff_seconds(const DiffSide *side)
{
    if (!diff_is_per_second(side->profile))
        return 1;
    const TimeRange covered = range_intersect(side->window, store_span(side->store));
    const uint64_t whole_ns = range_length_ns(covered);
    const uint64_t length_ns = whole_ns - MIN(whole_ns, range_downtime_ns(side->store, covered));
    return (double)MAX(length_ns, 1) / NS_PER_S;
}

/* Weight and its variance on both sides, before they are divided by time. */
typedef struct {
    double before;
    double after;
    double variance;
} Evidence;

static double effective_samples(Evidence evidence)
{
    const double weight = evidence.before + evidence.after;
    return evidence.variance > 0 ? weight * weight / evidence.variance : 0;
}

/* Had nothing changed, samples would fall on either side in proportion to its length. */
static double noise_of(const Diff *diff, Evidence evidence)
{
    if (diff->before.profile->exact && diff->after.profile->exact)
        return 0;
    return sqrt(evidence.variance / (diff_seconds(&diff->before) * diff_seconds(&diff->after)));
}

static bool is_significant(double before, double after, double noise, Evidence evidence,
                           size_t candidates)
{
    const double change = fabs(after - before);
    if (!(change > MIN_RELATIVE_CHANGE * fmin(before, after)))
        return false;
    return noise == 0 || (effective_samples(evidence) >= MIN_SAMPLES &&
                          erfc(change / noise / M_SQRT2) * (double)candidates < FALSE_ALARM_CHANCE);
}

static Verdict judge(double before, double after, double noise, Evidence evidence,
                     size_t candidates)
{
    if (is_significant(before, after, noise, evidence, candidates))
        return VERDICT_REAL;
    const double most = fabs(after - before) + 2 * noise;
    return most > RULED_OUT_SHARE * fmax(before, after) ? VERDICT_TOO_FEW : VERDICT_NOISE;
}

typedef struct {
    Change change;
    Evidence evidence;
    bool in_after;
    bool in_before;
} MatchedRow;

static MatchedRow *pair_at(GArray *pairs, guint index)
{
    return &g_array_index(pairs, MatchedRow, index);
}

/* The index that a table holds for the key, less one; or else -1. */
static gint find(GHashTable *table, const char *key)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table, key)) - 1;
}

static GHashTable *index_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static char *full_name(const char *module, const char *name)
{
    return g_strconcat(module, "\n", name, NULL);
}

static void add_side(GArray *pairs, GHashTable *by_full_name, const Tally *tally, GroupBy group,
                     bool after)
{
    g_autoptr(GArray) rows = hotspots_list(tally, group);
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        g_autofree char *key = full_name(row->module, row->name);
        gint index = find(by_full_name, key);
        if (index < 0) {
            index = (gint)pairs->len;
            g_array_append_vals(pairs, &(MatchedRow){.change.row = *row}, 1);
            g_hash_table_insert(by_full_name, g_steal_pointer(&key), GINT_TO_POINTER(index + 1));
        }
        MatchedRow *pair = pair_at(pairs, (guint)index);
        *(after ? &pair->in_after : &pair->in_before) = true;
        *(after ? &pair->evidence.after : &pair->evidence.before) += (double)row->self;
        *(after ? &pair->change.total_after : &pair->change.total_before) += (double)row->total;
        pair->evidence.variance += row->variance;
    }
}

static void join(MatchedRow *into, MatchedRow *from)
{
    into->evidence.before += from->evidence.before;
    into->evidence.after += from->evidence.after;
    into->evidence.variance += from->evidence.variance;
    into->change.total_before += from->change.total_before;
    into->change.total_after += from->change.total_after;
    into->in_before |= from->in_before;
    into->in_after |= from->in_after;
    *from = (MatchedRow){0};
}

static bool is_unmatched(const MatchedRow *pair)
{
    return pair->in_before != pair->in_after;
}

/* Joins a row that only the earlier side has with a later one that has the same key. */
static void join_moved(GArray *pairs, char *(*key_of)(const Hotspot *row))
{
    g_autoptr(GHashTable) arrivals = index_table_new();
    for (guint i = pairs->len; i-- > 0;) {
        const MatchedRow *pair = pair_at(pairs, i);
        if (is_unmatched(pair) && pair->in_after)
            g_hash_table_insert(arrivals, key_of(&pair->change.row), GINT_TO_POINTER((gint)i + 1));
    }
    for (guint i = 0; i < pairs->len; i++) {
        MatchedRow *gone = pair_at(pairs, i);
        if (!is_unmatched(gone) || gone->in_after)
            continue;
        g_autofree char *key = key_of(&gone->change.row);
        const gint index = find(arrivals, key);
        if (index >= 0)
            join(pair_at(pairs, (guint)index), gone);
    }
}

/* A new release may lie in another folder. */
static char *key_without_folders(const Hotspot *row)
{
    return full_name(basename(row->module), row->function != NULL ? row->name : "");
}

/* Another build may have another file name, such as app-1.3 for app-1.2. */
static char *key_without_module(const Hotspot *row)
{
    return g_strdup(row->name);
}

/*
 * A function that is "parse" in one build is "parse (a.c)" in a build where it has a namesake.
 * Nothing says which of those it became, so the plain name is compared with them all together.
 */
static void join_namesakes(GArray *pairs)
{
    g_autoptr(GHashTable) plain = index_table_new();
    g_autofree bool *in_after = g_new(bool, pairs->len);
    for (guint i = 0; i < pairs->len; i++) {
        const MatchedRow *pair = pair_at(pairs, i);
        const char *name = pair->change.row.name;
        in_after[i] = pair->in_after;
        if (is_unmatched(pair) && name[function_plain_length(name)] == '\0')
            g_hash_table_insert(plain, g_strdup(name), GINT_TO_POINTER((gint)i + 1));
    }
    for (guint i = 0; i < pairs->len; i++) {
        MatchedRow *pair = pair_at(pairs, i);
        if (!is_unmatched(pair))
            continue;
        const char *name = pair->change.row.name;
        g_autofree char *key = g_strndup(name, function_plain_length(name));
        const gint index = find(plain, key);
        if (index >= 0 && in_after[index] != pair->in_after)
            join(pair_at(pairs, (guint)index), pair);
    }
}

static gint compare_changes(gconstpointer left, gconstpointer right)
{
    const Change *a = left;
    const Change *b = right;
    const double size_a = fabs(a->after - a->before);
    const double size_b = fabs(b->after - b->before);
    if (size_a != size_b)
        return size_a > size_b ? -1 : 1;
    return (a->after < a->before) - (b->after < b->before);
}

GArray *diff_hotspots(const Diff *diff, GroupBy group)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(MatchedRow));
    g_autoptr(GHashTable) by_full_name = index_table_new();
    add_side(pairs, by_full_name, diff->after.tally, group, true);
    add_side(pairs, by_full_name, diff->before.tally, group, false);
    if (group == GROUP_FUNCTION || group == GROUP_MODULE)
        join_moved(pairs, key_without_folders);
    if (group == GROUP_FUNCTION && diff->before.store != diff->after.store) {
        join_moved(pairs, key_without_module);
        join_namesakes(pairs);
    }

    size_t candidates = 0;
    for (guint i = 0; i < pairs->len; i++)
        candidates += effective_samples(pair_at(pairs, i)->evidence) >= MIN_SAMPLES;

    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    const double before_s = diff_seconds(&diff->before);
    const double after_s = diff_seconds(&diff->after);
    for (guint i = 0; i < pairs->len; i++) {
        const Evidence evidence = pair_at(pairs, i)->evidence;
        if (evidence.before + evidence.after == 0)
            continue;
        Change change = pair_at(pairs, i)->change;
        change.before = evidence.before / before_s;
        change.after = evidence.after / after_s;
        change.total_before /= before_s;
        change.total_after /= after_s;
        change.noise = noise_of(diff, evidence);
        change.verdict = judge(change.before, change.after, change.noise, evidence, candidates);
        g_array_append_val(changes, change);
    }
    g_array_sort(changes, compare_changes);
    return changes;
}

static const char *keep_plain(GStringChunk *names, const char *name)
{
    g_autofree char *plain = g_strndup(name, function_plain_length(name));
    return g_string_chunk_insert_const(names, plain);
}

/* Adds the earlier tree's totals to the later nodes that have the same names on their path. */
static void match_paths(const CallTree *before, const CallTree *after, bool other_build,
                        double *weights)
{
    const uint32_t unmatched = UINT32_MAX;
    g_autoptr(GStringChunk) names = g_string_chunk_new(16384);
    g_auto(IdMap) children = {0};
    g_auto(IdMap) by_plain_name = {0};
    for (uint32_t at = CALL_ROOT + 1; at < after->count; at++) {
        const char *name = g_string_chunk_insert_const(names, after->nodes[at].name);
        idmap_intern(&children, (uintptr_t)name, after->nodes[at].parent, at);
        if (other_build)
            idmap_intern(&by_plain_name, (uintptr_t)keep_plain(names, name),
                         after->nodes[at].parent, at);
    }
    /* A lone process on each side is the same program, whatever its builds are called. */
    const uint32_t process = after->nodes[CALL_ROOT].first_child;
    const bool lone = process != CALL_NONE && after->nodes[process].next_sibling == CALL_NONE &&
                      before->nodes[before->nodes[CALL_ROOT].first_child].next_sibling == CALL_NONE;

    g_autofree uint32_t *twins = g_new0(uint32_t, before->count);
    weights[CALL_ROOT] = (double)before->nodes[CALL_ROOT].total;
    for (uint32_t at = CALL_ROOT + 1; at < before->count; at++) {
        const CallNode *node = &before->nodes[at];
        const char *name = g_string_chunk_insert_const(names, node->name);
        uint32_t twin = lone && node->depth == 1
                            ? process
                            : idmap_find(&children, (uintptr_t)name, twins[node->parent]);
        /* In another build, the function may have gained or lost a namesake. */
        if (twin == 0 && other_build) {
            const char *plain = keep_plain(names, name);
            twin = idmap_find(plain != name ? &children : &by_plain_name, (uintptr_t)plain,
                              twins[node->parent]);
        }
        twins[at] = twin != 0 ? twin : unmatched;
        if (twin != 0)
            weights[twin] += (double)node->total;
    }
}

static double mean_weight(const Diff *diff)
{
    const TallyTotals *before = tally_totals(diff->before.tally);
    const TallyTotals *after = tally_totals(diff->after.tally);
    return ((double)before->weight + (double)after->weight) /
           (double)MAX(before->samples + after->samples, 1);
}

NodeChange *diff_tree(const Diff *diff, const CallTree *after)
{
    g_autoptr(CallTree) before = calltree_top_down(diff->before.tally, true);
    g_autofree double *weights = g_new0(double, after->count);
    match_paths(before, after, diff->before.store != diff->after.store, weights);

    /* A node with no weight of its own and one child repeats that child, and is no further test. */
    const double sample_weight = mean_weight(diff);
    size_t candidates = 0;
    for (uint32_t at = 0; at < after->count; at++) {
        const CallNode *node = &after->nodes[at];
        const bool repeats =
            node->first_child != CALL_NONE && after->nodes[node->first_child].total == node->total;
        candidates += !repeats && weights[at] + (double)node->total >= MIN_SAMPLES * sample_weight;
    }

    NodeChange *changes = g_new(NodeChange, after->count);
    const double before_s = diff_seconds(&diff->before);
    const double after_s = diff_seconds(&diff->after);
    for (uint32_t at = 0; at < after->count; at++) {
        const double total = (double)after->nodes[at].total;
        const Evidence evidence = {weights[at], total, (weights[at] + total) * sample_weight};
        NodeChange *change = &changes[at];
        *change = (NodeChange){weights[at] / before_s, total / after_s};
        change->verdict =
            judge(change->before, change->after, noise_of(diff, evidence), evidence, candidates);
    }
    return changes;
}

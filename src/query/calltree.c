#include "drilltop/query/calltree.h"

#include "grower.h"
#include "sums.h"

#define LEAST_BRANCH_PARTS 10000

static CallTree *mark(const Tally *tally, CallTree *tree, CallCounts counts)
{
    tree->counts = tally->totals.counts_calls ? counts : CALLS_NOT_COUNTED;
    return tree;
}

uint64_t calltree_calls(const CallTree *tree, uint32_t node)
{
    const CallNode *call = &tree->nodes[node];
    return tree->counts == CALLS_IN_SELF && call->function != NULL ? call->self : call->total;
}

static CallTree *split_by_process(const Tally *tally)
{
    const CallNode *nodes = tally->tree->nodes;
    Grower grower = grower_start(NULL);
    g_auto(IdMap) copies = {0};
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < tally->shares->len; i++) {
        const Share *share = &g_array_index(tally->shares, Share, i);
        const char *name = g_array_index(tally->tasks, TallyTask, share->process).task.process_name;
        const uint32_t process = grower_process(&grower, name);

        uint32_t copy = 0;
        g_array_set_size(path, 0);
        for (uint32_t at = share->node;
             at != CALL_ROOT && (copy = idmap_find(&copies, at, process)) == 0;
             at = nodes[at].parent)
            g_array_append_val(path, at);
        copy = copy != 0 ? copy : process;
        for (guint step = path->len; step-- > 0;) {
            const uint32_t at = g_array_index(path, uint32_t, step);
            copy = grower_call(&grower, copy, nodes[at].function);
            idmap_intern(&copies, at, process, copy);
        }
        grower.tree.nodes[copy].self += share->amount.weight;
    }
    return grower_finish(&grower);
}

CallTree *calltree_top_down(const Tally *tally, bool by_process)
{
    if (by_process)
        return mark(tally, split_by_process(tally), CALLS_IN_SELF);
    CallTree *copy = g_memdup2(tally->tree, sizeof *copy);
    copy->nodes = g_memdup2(copy->nodes, copy->count * sizeof *copy->nodes);
    return mark(tally, copy, CALLS_IN_SELF);
}

/* A stack on its way from its leaf to its root. */
typedef struct {
    uint32_t at;   /* the next call to add, in the tally's tree */
    uint32_t node; /* where it has come to in the new one */
    uint64_t weight;
} Climber;

/* Takes every stack one call further, and keeps those that go on. A node's `self` has them all. */
static guint climb_level(Grower *grower, const CallNode *calls, Climber *climbers, guint count)
{
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        const Climber climber = climbers[i];
        const uint32_t node = grower_call(grower, climber.node, calls[climber.at].function);
        grower->tree.nodes[climber.node].self -= climber.weight;
        grower->tree.nodes[node].self += climber.weight;
        if (calls[climber.at].parent != CALL_ROOT)
            climbers[kept++] = (Climber){calls[climber.at].parent, node, climber.weight};
    }
    return kept;
}

static guint drop_light(const CallTree *tree, Climber *climbers, guint count)
{
    guint kept = 0;
    for (guint i = 0; i < count; i++)
        if (tree->nodes[climbers[i].node].self >= tree->least_total)
            climbers[kept++] = climbers[i];
    return kept;
}

CallTree *calltree_bottom_up(const Tally *tally, uint32_t ample_nodes)
{
    const CallNode *calls = tally->tree->nodes;
    Grower grower = grower_start(NULL);
    g_autofree Climber *climbers = g_new(Climber, tally->tree->count);
    guint count = 0;
    for (uint32_t at = CALL_ROOT + 1; at < tally->tree->count; at++) {
        if (calls[at].self > 0)
            climbers[count++] = (Climber){at, CALL_ROOT, calls[at].self};
        grower.tree.nodes[CALL_ROOT].self += calls[at].self;
    }
    while ((count = climb_level(&grower, calls, climbers, count)) > 0) {
        if (grower.tree.count <= ample_nodes)
            continue;
        grower.tree.least_total = calls[CALL_ROOT].total / LEAST_BRANCH_PARTS;
        count = drop_light(&grower.tree, climbers, count);
    }
    return mark(tally, grower_finish(&grower), CALLS_IN_TOTAL);
}

/* Each node's own weight is that of the edge from its parent. */
static CallTree *count_edges(const Tally *tally, const Function *function, bool inward)
{
    const CallNode *nodes = tally->tree->nodes;
    Grower grower = grower_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < tally->tree->count; at++) {
        const Function *caller = nodes[nodes[at].parent].function;
        const Function *callee = nodes[at].function;
        const Function *other = inward ? caller : callee;
        const bool is_edge =
            (inward ? callee : caller) == function && other != NULL && nodes[at].self > 0;
        if (is_edge) {
            const uint32_t node = grower_call(&grower, CALL_ROOT, other);
            grower.tree.nodes[node].self += nodes[at].self;
        }
        if (callee == function && !(inward && is_edge))
            grower.tree.nodes[CALL_ROOT].self += nodes[at].self;
    }
    return mark(tally, grower_finish(&grower), inward ? CALLS_IN_TOTAL : CALLS_IN_SELF);
}

/* Adds the path from `from` up to the top of the tally's tree, below the grower's root. */
static void add_reversed(Grower *grower, const CallNode *nodes, uint32_t from, uint64_t weight)
{
    uint32_t node = CALL_ROOT;
    for (uint32_t at = from; at != CALL_ROOT; at = nodes[at].parent)
        node = grower_call(grower, node, nodes[at].function);
    grower->tree.nodes[node].self += weight;
}

CallTree *calltree_callers(const Tally *tally, const Function *function)
{
    if (tally->totals.counts_calls)
        return count_edges(tally, function, true);
    const CallTree *tree = tally->tree;
    g_autofree uint32_t *innermost = g_new0(uint32_t, tree->count);
    g_autofree uint64_t *weights = g_new0(uint64_t, tree->count);
    for (uint32_t at = CALL_ROOT + 1; at < tree->count; at++) {
        const CallNode *node = &tree->nodes[at];
        innermost[at] = node->function == function ? at : innermost[node->parent];
        weights[innermost[at]] += node->self;
    }
    Grower grower = grower_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < tree->count; at++) {
        if (weights[at] > 0)
            add_reversed(&grower, tree->nodes, tree->nodes[at].parent, weights[at]);
    }
    return grower_finish(&grower);
}

CallTree *calltree_callees(const Tally *tally, const Function *function)
{
    if (tally->totals.counts_calls)
        return count_edges(tally, function, false);
    const uint32_t outside = UINT32_MAX;
    const CallTree *tree = tally->tree;
    g_autofree uint32_t *copies = g_new(uint32_t, tree->count);
    copies[CALL_ROOT] = outside;
    Grower grower = grower_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < tree->count; at++) {
        const CallNode *node = &tree->nodes[at];
        if (copies[node->parent] != outside)
            copies[at] = grower_call(&grower, copies[node->parent], node->function);
        else
            copies[at] = node->function == function ? CALL_ROOT : outside;
        if (copies[at] != outside)
            grower.tree.nodes[copies[at]].self += node->self;
    }
    return grower_finish(&grower);
}

GArray *calltree_critical_path(const CallTree *tree)
{
    GArray *path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t at = CALL_ROOT;;) {
        const uint32_t heaviest = tree->nodes[at].first_child;
        if (heaviest == CALL_NONE || tree->nodes[at].self > tree->nodes[heaviest].total)
            return path;
        at = heaviest;
        g_array_append_val(path, at);
    }
}

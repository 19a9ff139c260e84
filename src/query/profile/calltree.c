#include "drilltop/query/calltree.h"

#include "sums.h"
#include "tree_builder.h"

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

/* Makes the nodes from the process's down to the call, where `copies` does not have them yet. */
static uint32_t copy_path(TreeBuilder *tree_builder, const Tally *tally, uint32_t call,
                          uint32_t process, IdMap *copies, GArray *path)
{
    uint32_t copy = 0;
    g_array_set_size(path, 0);
    for (uint32_t at = call; at != CALL_ROOT && (copy = idmap_find(copies, at, process)) == 0;
         at = tally->trie.calls[at].parent)
        g_array_append_val(path, at);
    copy = copy != 0 ? copy : process;
    for (guint step = path->len; step-- > 0;) {
        const uint32_t at = g_array_index(path, uint32_t, step);
        copy = tree_builder_call(tree_builder, copy, sums_function_at(tally, at));
        idmap_intern(copies, at, process, copy);
    }
    return copy;
}

static CallTree *split_by_process(const Tally *tally)
{
    const Trie *trie = &tally->trie;
    TreeBuilder tree_builder = tree_builder_start(NULL);
    g_auto(IdMap) copies = {0};
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t call = CALL_ROOT + 1; call < trie_count(trie); call++) {
        for (uint32_t at = trie->calls[call].first_share; at != 0;
             at = trie->shares[at].process.next) {
            const Share *share = &trie->shares[at];
            const Task *task = &g_array_index(tally->tasks, TallyTask, share->process.key).task;
            const uint32_t process = tree_builder_process(&tree_builder, task->process_name);
            const uint32_t copy = copy_path(&tree_builder, tally, call, process, &copies, path);
            tree_builder.tree.nodes[copy].self += share->weight;
        }
    }
    return tree_builder_finish(&tree_builder);
}

/* No two children of a call have one function, so each node keeps its index. */
static CallTree *copy_calls(const Tally *tally)
{
    TreeBuilder tree_builder = tree_builder_start(NULL);
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(&tally->trie); at++) {
        tree_builder_call(&tree_builder, tally->trie.calls[at].parent, sums_function_at(tally, at));
        tree_builder.tree.nodes[at].self = trie_self(&tally->trie, at);
    }
    return tree_builder_finish(&tree_builder);
}

CallTree *calltree_top_down(const Tally *tally, bool by_process)
{
    return mark(tally, by_process ? split_by_process(tally) : copy_calls(tally), CALLS_IN_SELF);
}

/* A stack on its way from its leaf to its root. */
typedef struct {
    uint32_t at;   /* the next call to add, in the tally's tree */
    uint32_t node; /* where it has come to in the new one */
    uint64_t weight;
} Climber;

/* Takes every stack one call further, and keeps those that go on. A node's `self` has them all. */
static guint climb_level(TreeBuilder *tree_builder, const Tally *tally, Climber *climbers,
                         guint count)
{
    const Call *calls = tally->trie.calls;
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        const Climber climber = climbers[i];
        const uint32_t node =
            tree_builder_call(tree_builder, climber.node, sums_function_at(tally, climber.at));
        tree_builder->tree.nodes[climber.node].self -= climber.weight;
        tree_builder->tree.nodes[node].self += climber.weight;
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
    TreeBuilder tree_builder = tree_builder_start(NULL);
    g_autofree Climber *climbers = g_new(Climber, trie_count(&tally->trie));
    guint count = 0;
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(&tally->trie); at++) {
        const uint64_t self = trie_self(&tally->trie, at);
        if (self > 0)
            climbers[count++] = (Climber){at, CALL_ROOT, self};
        tree_builder.tree.nodes[CALL_ROOT].self += self;
    }
    while ((count = climb_level(&tree_builder, tally, climbers, count)) > 0) {
        if (tree_builder.tree.count <= ample_nodes)
            continue;
        tree_builder.tree.least_total = tally->totals.weight / LEAST_BRANCH_PARTS;
        count = drop_light(&tree_builder.tree, climbers, count);
    }
    return mark(tally, tree_builder_finish(&tree_builder), CALLS_IN_TOTAL);
}

/* Each node's own weight is that of the edge from its parent. */
static CallTree *count_edges(const Tally *tally, const Function *function, bool inward)
{
    const Call *nodes = tally->trie.calls;
    TreeBuilder tree_builder = tree_builder_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(&tally->trie); at++) {
        const Function *caller = sums_function_at(tally, nodes[at].parent);
        const Function *callee = sums_function_at(tally, at);
        const Function *other = inward ? caller : callee;
        const uint64_t self = trie_self(&tally->trie, at);
        const bool is_edge = (inward ? callee : caller) == function && other != NULL && self > 0;
        if (is_edge) {
            const uint32_t node = tree_builder_call(&tree_builder, CALL_ROOT, other);
            tree_builder.tree.nodes[node].self += self;
        }
        if (callee == function && !(inward && is_edge))
            tree_builder.tree.nodes[CALL_ROOT].self += self;
    }
    return mark(tally, tree_builder_finish(&tree_builder), inward ? CALLS_IN_TOTAL : CALLS_IN_SELF);
}

/* Adds the path from `from` up to the top of the tally's tree, below the tree builder's root. */
static void add_reversed(TreeBuilder *tree_builder, const Tally *tally, uint32_t from,
                         uint64_t weight)
{
    uint32_t node = CALL_ROOT;
    for (uint32_t at = from; at != CALL_ROOT; at = tally->trie.calls[at].parent)
        node = tree_builder_call(tree_builder, node, sums_function_at(tally, at));
    tree_builder->tree.nodes[node].self += weight;
}

CallTree *calltree_callers(const Tally *tally, const Function *function)
{
    if (tally->totals.counts_calls)
        return count_edges(tally, function, true);
    const Trie *trie = &tally->trie;
    g_autofree uint32_t *innermost = g_new0(uint32_t, trie_count(trie));
    g_autofree uint64_t *weights = g_new0(uint64_t, trie_count(trie));
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(trie); at++) {
        const Call *node = &trie->calls[at];
        innermost[at] = node->function.key == function->index ? at : innermost[node->parent];
        weights[innermost[at]] += trie_self(trie, at);
    }
    TreeBuilder tree_builder = tree_builder_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(trie); at++) {
        if (weights[at] > 0)
            add_reversed(&tree_builder, tally, trie->calls[at].parent, weights[at]);
    }
    return tree_builder_finish(&tree_builder);
}

CallTree *calltree_callees(const Tally *tally, const Function *function)
{
    if (tally->totals.counts_calls)
        return count_edges(tally, function, false);
    const uint32_t outside = UINT32_MAX;
    const Trie *trie = &tally->trie;
    g_autofree uint32_t *copies = g_new(uint32_t, trie_count(trie));
    copies[CALL_ROOT] = outside;
    TreeBuilder tree_builder = tree_builder_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(trie); at++) {
        const Call *node = &trie->calls[at];
        if (copies[node->parent] != outside)
            copies[at] =
                tree_builder_call(&tree_builder, copies[node->parent], sums_function_at(tally, at));
        else
            copies[at] = node->function.key == function->index ? CALL_ROOT : outside;
        if (copies[at] != outside)
            tree_builder.tree.nodes[copies[at]].self += trie_self(trie, at);
    }
    return tree_builder_finish(&tree_builder);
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

bool function_is_kernel(const Function *function)
{
    return function != NULL && function->kind == FRAME_KERNEL;
}

#include "drilltop/query/calltree.h"

#include "tally_private.h"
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

/* Copies the path from the root to `call` below the process's node, and returns its last node. */
static uint32_t copy_path(TreeBuilder *builder, const Tally *tally, uint32_t call, uint32_t process,
                          IdMap *copies, GArray *path)
{
    uint32_t copy = 0;
    g_array_set_size(path, 0);
    for (uint32_t at = call; at != CALL_ROOT && (copy = idmap_find(copies, at, process)) == 0;
         at = tally->trie.calls[at].parent)
        g_array_append_val(path, at);
    copy = copy != 0 ? copy : process;
    for (guint step = path->len; step-- > 0;) {
        const uint32_t at = g_array_index(path, uint32_t, step);
        copy = tree_builder_call(builder, copy, tally_function_at(tally, at));
        idmap_intern(copies, at, process, copy);
    }
    return copy;
}

static CallTree *split_by_process(const Tally *tally)
{
    const Trie *trie = &tally->trie;
    TreeBuilder builder = tree_builder_start(NULL);
    g_auto(IdMap) copies = {0};
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t call = CALL_ROOT + 1; call < trie_count(trie); call++) {
        for (uint32_t at = trie->calls[call].first_share; at != 0;
             at = trie->shares[at].process.next) {
            const ProcessShare *share = &trie->shares[at];
            const Task *task = &g_array_index(tally->tasks, TallyTask, share->process.key).task;
            const uint32_t process = tree_builder_process(&builder, task->process_name);
            const uint32_t copy = copy_path(&builder, tally, call, process, &copies, path);
            builder.tree.nodes[copy].self += share->weight;
        }
    }
    return tree_builder_finish(&builder);
}

/* No two children of a call have one function, so each node keeps its index. */
static CallTree *copy_calls(const Tally *tally)
{
    TreeBuilder builder = tree_builder_start(NULL);
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(&tally->trie); at++) {
        tree_builder_call(&builder, tally->trie.calls[at].parent, tally_function_at(tally, at));
        builder.tree.nodes[at].self = trie_self(&tally->trie, at);
    }
    return tree_builder_finish(&builder);
}

CallTree *calltree_top_down(const Tally *tally, bool by_process)
{
    return mark(tally, by_process ? split_by_process(tally) : copy_calls(tally), CALLS_IN_SELF);
}

/* A stack that is being added to the bottom-up tree, from its leaf to its root. */
typedef struct {
    uint32_t at;   /* the next call to add, in the tally's tree */
    uint32_t node; /* where it has come to in the new one */
    uint64_t weight;
} ReversedStack;

/*
 * Advances each stack by one caller, and returns how many have more. A stack's weight is in the
 * `self` of the node that it has reached.
 */
static guint add_caller_level(TreeBuilder *builder, const Tally *tally, ReversedStack *stacks,
                              guint count)
{
    const TrieCall *calls = tally->trie.calls;
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        const ReversedStack stack = stacks[i];
        const uint32_t node =
            tree_builder_call(builder, stack.node, tally_function_at(tally, stack.at));
        builder->tree.nodes[stack.node].self -= stack.weight;
        builder->tree.nodes[node].self += stack.weight;
        if (calls[stack.at].parent != CALL_ROOT)
            stacks[kept++] = (ReversedStack){calls[stack.at].parent, node, stack.weight};
    }
    return kept;
}

static guint drop_light(const CallTree *tree, ReversedStack *stacks, guint count)
{
    guint kept = 0;
    for (guint i = 0; i < count; i++)
        if (tree->nodes[stacks[i].node].self >= tree->least_total)
            stacks[kept++] = stacks[i];
    return kept;
}

CallTree *calltree_bottom_up(const Tally *tally, uint32_t ample_nodes)
{
    TreeBuilder builder = tree_builder_start(NULL);
    g_autofree ReversedStack *stacks = g_new(ReversedStack, trie_count(&tally->trie));
    guint count = 0;
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(&tally->trie); at++) {
        const uint64_t self = trie_self(&tally->trie, at);
        if (self > 0)
            stacks[count++] = (ReversedStack){at, CALL_ROOT, self};
        builder.tree.nodes[CALL_ROOT].self += self;
    }
    while ((count = add_caller_level(&builder, tally, stacks, count)) > 0) {
        if (builder.tree.count <= ample_nodes)
            continue;
        builder.tree.least_total = tally->totals.weight / LEAST_BRANCH_PARTS;
        count = drop_light(&builder.tree, stacks, count);
    }
    return mark(tally, tree_builder_finish(&builder), CALLS_IN_TOTAL);
}

/* Each node's own weight is that of the edge from its parent. */
static CallTree *count_edges(const Tally *tally, const Function *function, bool inward)
{
    const TrieCall *nodes = tally->trie.calls;
    TreeBuilder builder = tree_builder_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(&tally->trie); at++) {
        const Function *caller = tally_function_at(tally, nodes[at].parent);
        const Function *callee = tally_function_at(tally, at);
        const Function *other = inward ? caller : callee;
        const uint64_t self = trie_self(&tally->trie, at);
        const bool is_edge = (inward ? callee : caller) == function && other != NULL && self > 0;
        if (is_edge) {
            const uint32_t node = tree_builder_call(&builder, CALL_ROOT, other);
            builder.tree.nodes[node].self += self;
        }
        if (callee == function && !(inward && is_edge))
            builder.tree.nodes[CALL_ROOT].self += self;
    }
    return mark(tally, tree_builder_finish(&builder), inward ? CALLS_IN_TOTAL : CALLS_IN_SELF);
}

/* Adds the path from `from` up to the top of the tally's tree, below the tree builder's root. */
static void add_reversed(TreeBuilder *builder, const Tally *tally, uint32_t from, uint64_t weight)
{
    uint32_t node = CALL_ROOT;
    for (uint32_t at = from; at != CALL_ROOT; at = tally->trie.calls[at].parent)
        node = tree_builder_call(builder, node, tally_function_at(tally, at));
    builder->tree.nodes[node].self += weight;
}

CallTree *calltree_callers(const Tally *tally, const Function *function)
{
    if (tally->totals.counts_calls)
        return count_edges(tally, function, true);
    const Trie *trie = &tally->trie;
    g_autofree uint32_t *innermost = g_new0(uint32_t, trie_count(trie));
    g_autofree uint64_t *weights = g_new0(uint64_t, trie_count(trie));
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(trie); at++) {
        const TrieCall *node = &trie->calls[at];
        innermost[at] = node->function.key == function->index ? at : innermost[node->parent];
        weights[innermost[at]] += trie_self(trie, at);
    }
    TreeBuilder builder = tree_builder_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(trie); at++) {
        if (weights[at] > 0)
            add_reversed(&builder, tally, trie->calls[at].parent, weights[at]);
    }
    return tree_builder_finish(&builder);
}

CallTree *calltree_callees(const Tally *tally, const Function *function)
{
    if (tally->totals.counts_calls)
        return count_edges(tally, function, false);
    const uint32_t outside = UINT32_MAX;
    const Trie *trie = &tally->trie;
    g_autofree uint32_t *copies = g_new(uint32_t, trie_count(trie));
    copies[CALL_ROOT] = outside;
    TreeBuilder builder = tree_builder_start(function);
    for (uint32_t at = CALL_ROOT + 1; at < trie_count(trie); at++) {
        const TrieCall *node = &trie->calls[at];
        if (copies[node->parent] != outside)
            copies[at] =
                tree_builder_call(&builder, copies[node->parent], tally_function_at(tally, at));
        else
            copies[at] = node->function.key == function->index ? CALL_ROOT : outside;
        if (copies[at] != outside)
            builder.tree.nodes[copies[at]].self += trie_self(trie, at);
    }
    return tree_builder_finish(&builder);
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

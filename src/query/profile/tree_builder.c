#include "tree_builder.h"

#include <string.h>

#define FEW_CHILDREN 6

static void append(TreeBuilder *builder, CallNode node)
{
    CallTree *tree = &builder->tree;
    if (tree->count == builder->capacity) {
        builder->capacity = MAX(builder->capacity * 2, 64);
        tree->nodes = g_renew(CallNode, tree->nodes, builder->capacity);
    }
    tree->nodes[tree->count++] = node;
}

TreeBuilder tree_builder_start(const Function *function)
{
    TreeBuilder builder = {0};
    append(&builder, (CallNode){function, function != NULL ? function->name : "all", .depth = 0});
    return builder;
}

static uintptr_t key_of(const Function *function, const char *name)
{
    return function != NULL ? (uintptr_t)function : (uintptr_t)name;
}

/* Most nodes have few children, which enter the hash table only once there are more. */
static uint32_t find_child(TreeBuilder *builder, uint32_t parent, uintptr_t key)
{
    const CallNode *nodes = builder->tree.nodes;
    uint32_t at = nodes[parent].first_child;
    for (uint32_t count = 0; count < FEW_CHILDREN; count++, at = nodes[at].next_sibling) {
        if (at == CALL_NONE)
            return builder->tree.count;
        if (key_of(nodes[at].function, nodes[at].name) == key)
            return at;
    }
    if (at == CALL_NONE) {
        for (at = nodes[parent].first_child; at != CALL_NONE; at = nodes[at].next_sibling)
            idmap_intern(&builder->children, key_of(nodes[at].function, nodes[at].name), parent,
                         at);
    }
    return idmap_intern(&builder->children, key, parent, builder->tree.count);
}

static uint32_t child(TreeBuilder *builder, uint32_t parent, const Function *function,
                      const char *name)
{
    const uint32_t index = find_child(builder, parent, key_of(function, name));
    CallNode *above = &builder->tree.nodes[parent];
    if (index == builder->tree.count) {
        const CallNode node = {function, name, parent, .next_sibling = above->first_child,
                               .depth = above->depth + 1};
        above->first_child = index;
        append(builder, node);
    }
    return index;
}

uint32_t tree_builder_call(TreeBuilder *builder, uint32_t parent, const Function *function)
{
    return child(builder, parent, function, function->name);
}

uint32_t tree_builder_process(TreeBuilder *builder, const char *name)
{
    return child(builder, CALL_ROOT, NULL, name);
}

static gint compare_siblings(gconstpointer left, gconstpointer right)
{
    const CallNode *a = *(CallNode *const *)left;
    const CallNode *b = *(CallNode *const *)right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    const int by_name = strcmp(a->name, b->name);
    return by_name != 0 || a->function == NULL ? by_name
                                               : strcmp(a->function->module, b->function->module);
}

static void order_children(CallNode *nodes, CallNode *parent, GPtrArray *scratch)
{
    if (parent->first_child == CALL_NONE || nodes[parent->first_child].next_sibling == CALL_NONE)
        return;
    g_ptr_array_set_size(scratch, 0);
    for (uint32_t at = parent->first_child; at != CALL_NONE; at = nodes[at].next_sibling)
        g_ptr_array_add(scratch, &nodes[at]);
    g_ptr_array_sort(scratch, compare_siblings);
    parent->first_child = CALL_NONE;
    for (guint i = scratch->len; i-- > 0;) {
        CallNode *node = g_ptr_array_index(scratch, i);
        node->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)(node - nodes);
    }
}

CallTree *tree_builder_finish(TreeBuilder *builder)
{
    idmap_clear(&builder->children);
    CallNode *nodes = builder->tree.nodes;
    g_autoptr(GPtrArray) scratch = g_ptr_array_new();
    /* Children have larger indices than their parents, so they are complete when it is reached. */
    for (uint32_t index = builder->tree.count; index-- > 0;) {
        CallNode *node = &nodes[index];
        node->total += node->self;
        if (index != CALL_ROOT)
            nodes[node->parent].total += node->total;
        order_children(nodes, node, scratch);
    }
    return g_memdup2(&builder->tree, sizeof builder->tree);
}

void calltree_free(CallTree *tree)
{
    g_free(tree->nodes);
    g_free(tree);
}

uint32_t calltree_next(const CallTree *tree, uint32_t node, bool descend)
{
    if (descend && tree->nodes[node].first_child != CALL_NONE)
        return tree->nodes[node].first_child;
    while (node != CALL_ROOT && tree->nodes[node].next_sibling == CALL_NONE)
        node = tree->nodes[node].parent;
    return tree->nodes[node].next_sibling;
}

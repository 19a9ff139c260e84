/*
 * Dominators by the iteration of Cooper, Harvey and Kennedy, and from them the natural loops.
 *
 * Blocks that the entry does not reach, such as exception handlers and padding, form regions of
 * their own. Their edges into earlier regions are ignored, or they would hide the loops they enter.
 */
#include "loops.h"

typedef struct {
    uint32_t region;    /* the block that its search began at, plus one */
    uint32_t next_edge; /* of those that the search has yet to follow */
    uint32_t finish;    /* its place in postorder */
    uint32_t dominator;
    uint32_t first_in; /* edge */
} Node;

typedef struct {
    Graph *graph;
    Block *blocks;
    const Edge *edges;
    Node *nodes;
    uint32_t *next_in; /* by edge */
    GArray *postorder;
    GArray *stack;
} Finder;

static uint32_t pop(GArray *stack)
{
    const uint32_t top = g_array_index(stack, uint32_t, stack->len - 1);
    g_array_set_size(stack, stack->len - 1);
    return top;
}

static void search_region(Finder *finder, uint32_t root)
{
    Node *nodes = finder->nodes;
    nodes[root].region = root + 1;
    nodes[root].dominator = root;
    g_array_append_val(finder->stack, root);
    while (finder->stack->len > 0) {
        const uint32_t at = g_array_index(finder->stack, uint32_t, finder->stack->len - 1);
        if (nodes[at].next_edge == finder->blocks[at].edge_count) {
            nodes[pop(finder->stack)].finish = finder->postorder->len;
            g_array_append_val(finder->postorder, at);
            continue;
        }
        const uint32_t edge = finder->blocks[at].first_edge + nodes[at].next_edge++;
        const uint32_t to = finder->edges[edge].to;
        if (nodes[to].region == 0) {
            nodes[to].region = root + 1;
            g_array_append_val(finder->stack, to);
        }
        if (nodes[to].region == root + 1) {
            finder->next_in[edge] = nodes[to].first_in;
            nodes[to].first_in = edge;
        }
    }
}

static uint32_t common_dominator(const Node *nodes, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (nodes[a].finish < nodes[b].finish)
            a = nodes[a].dominator;
        else
            b = nodes[b].dominator;
    }
    return a;
}

/* One pass in reverse postorder. Returns whether it changed anything. */
static bool refine_dominators(const Finder *finder)
{
    Node *nodes = finder->nodes;
    bool changed = false;
    for (guint i = finder->postorder->len; i-- > 0;) {
        const uint32_t at = g_array_index(finder->postorder, uint32_t, i);
        if (nodes[at].region == at + 1)
            continue;
        uint32_t dominator = NO_INDEX;
        for (uint32_t edge = nodes[at].first_in; edge != NO_INDEX; edge = finder->next_in[edge]) {
            const uint32_t from = finder->edges[edge].from;
            if (nodes[from].dominator != NO_INDEX)
                dominator = dominator == NO_INDEX ? from : common_dominator(nodes, from, dominator);
        }
        changed |= dominator != nodes[at].dominator;
        nodes[at].dominator = dominator;
    }
    return changed;
}

/* Puts on the stack the blocks from which an edge goes back to `header`, which dominates them. */
static void push_latches(Finder *finder, uint32_t header)
{
    const Node *nodes = finder->nodes;
    for (uint32_t edge = nodes[header].first_in; edge != NO_INDEX; edge = finder->next_in[edge]) {
        const uint32_t from = finder->edges[edge].from;
        /* Or each of an interpreter's handlers would be a loop, for it may follow itself. */
        if (nodes[from].finish > nodes[header].finish || finder->edges[edge].kind >= EDGE_CASE)
            continue;
        if (common_dominator(nodes, from, header) == header)
            g_array_append_val(finder->stack, from);
        else
            finder->graph->irreducible = true;
    }
}

/* Walks back from the latches to the header. Inner loops exist already, and are taken whole. */
static void gather_loop(Finder *finder, uint32_t header)
{
    GArray *all = finder->graph->loops;
    const uint32_t loop = all->len;
    g_array_append_vals(all, &(NaturalLoop){header, NO_INDEX, 1}, 1);
    NaturalLoop *loops = (void *)all->data;
    finder->blocks[header].loop = loop;
    while (finder->stack->len > 0) {
        uint32_t at = pop(finder->stack);
        uint32_t inner = finder->blocks[at].loop;
        while (inner != NO_INDEX && loops[inner].parent != NO_INDEX)
            inner = loops[inner].parent;
        if (inner == loop)
            continue;
        if (inner == NO_INDEX) {
            finder->blocks[at].loop = loop;
        } else {
            loops[inner].parent = loop;
            at = loops[inner].header;
        }
        for (uint32_t edge = finder->nodes[at].first_in; edge != NO_INDEX;
             edge = finder->next_in[edge])
            g_array_append_val(finder->stack, finder->edges[edge].from);
    }
}

void loops_find(Graph *graph)
{
    const uint32_t count = graph->blocks->len;
    g_autofree Node *nodes = g_new(Node, count);
    g_autofree uint32_t *next_in = g_new(uint32_t, graph->edges->len);
    g_autoptr(GArray) postorder = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    Finder finder = {
        graph, (void *)graph->blocks->data, (void *)graph->edges->data, nodes, next_in, postorder,
        stack};
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (Node){.dominator = NO_INDEX, .first_in = NO_INDEX};
    for (uint32_t i = 0; i < count; i++)
        if (nodes[i].region == 0)
            search_region(&finder, i);
    while (refine_dominators(&finder))
        continue;

    for (uint32_t i = 0; i < count; i++) {
        push_latches(&finder, g_array_index(postorder, uint32_t, i));
        if (stack->len > 0)
            gather_loop(&finder, g_array_index(postorder, uint32_t, i));
    }
    NaturalLoop *loops = (void *)graph->loops->data;
    for (guint i = graph->loops->len; i-- > 0;)
        if (loops[i].parent != NO_INDEX)
            loops[i].depth = loops[loops[i].parent].depth + 1;
}

/*
 * The natural loops of a function.
 *
 * Blocks that the entry does not reach, such as exception handlers and padding, form regions of
 * their own. Their edges into earlier regions are ignored, or they would hide the loops they enter.
 */
#include "loops.h"

#include "dominators.h"

/* Each sample counts for every loop around it. Loops deeper than this are part of the outer one. */
#define MAX_LOOP_DEPTH 64

/* A node is a block's number in the preorder of the search. */
typedef struct {
    uint32_t block;
    uint32_t next_edge; /* of those that the search has yet to follow */
    uint32_t end;       /* the first node after its descendants */
    uint32_t header;    /* of a loop around it, so far; or itself */
} Node;

typedef struct {
    Graph *graph;
    Block *blocks;
    const Edge *edges;
    uint32_t count;
    Node *nodes;
    uint32_t *node_of; /* by block, plus one */
    /* As in a SearchedGraph. */
    uint32_t *parent;
    uint32_t *first_in;
    uint32_t *next_in;
    uint32_t *source;
    GArray *postorder;
    GArray *stack;
} Finder;

static uint32_t add_node(Finder *finder, uint32_t block, uint32_t parent)
{
    const uint32_t node = finder->count++;
    finder->nodes[node] = (Node){.block = block, .header = node};
    finder->node_of[block] = node + 1;
    finder->parent[node] = parent;
    finder->first_in[node] = NO_INDEX;
    return node;
}

static void search_region(Finder *finder, uint32_t first_block)
{
    const uint32_t root = add_node(finder, first_block, NO_INDEX);
    for (uint32_t at = root; at != NO_INDEX;) {
        Node *node = &finder->nodes[at];
        const Block *block = &finder->blocks[node->block];
        if (node->next_edge == block->edge_count) {
            node->end = finder->count;
            g_array_append_val(finder->postorder, at);
            at = finder->parent[at];
            continue;
        }
        const uint32_t edge = block->first_edge + node->next_edge++;
        const uint32_t target = finder->edges[edge].to;
        finder->source[edge] = at;
        if (finder->node_of[target] == 0)
            at = add_node(finder, target, at);
        const uint32_t to = finder->node_of[target] - 1;
        if (to >= root) {
            finder->next_in[edge] = finder->first_in[to];
            finder->first_in[to] = edge;
        }
    }
}

/* Puts on the stack the nodes from which an edge goes back to `header`, which dominates them. */
static void push_latches(Finder *finder, const Dominion *dominions, uint32_t header)
{
    for (uint32_t edge = finder->first_in[header]; edge != NO_INDEX; edge = finder->next_in[edge]) {
        const uint32_t from = finder->source[edge];
        const bool goes_back = from >= header && from < finder->nodes[header].end;
        /* Or each of an interpreter's handlers would be a loop, for it may follow itself. */
        if (!goes_back || finder->edges[edge].kind >= EDGE_CASE)
            continue;
        if (dominion_holds(dominions[header], dominions[from]))
            g_array_append_val(finder->stack, from);
        else
            finder->graph->irreducible = true;
    }
}

/* It halves the way for the next search. */
static uint32_t outermost_header(Node *nodes, uint32_t at)
{
    for (; nodes[at].header != at; at = nodes[at].header)
        nodes[at].header = nodes[nodes[at].header].header;
    return at;
}

/* Walks back from the latches to the header. Inner loops exist already, and are taken whole. */
static void gather_loop(Finder *finder, uint32_t header)
{
    GArray *loops = finder->graph->loops;
    GArray *stack = finder->stack;
    const uint32_t loop = loops->len;
    g_array_append_vals(loops, &(NaturalLoop){finder->nodes[header].block, NO_INDEX, 1}, 1);
    finder->blocks[finder->nodes[header].block].loop = loop;
    while (stack->len > 0) {
        const uint32_t at =
            outermost_header(finder->nodes, g_array_index(stack, uint32_t, stack->len - 1));
        g_array_set_size(stack, stack->len - 1);
        if (at == header)
            continue;
        finder->nodes[at].header = header;
        Block *block = &finder->blocks[finder->nodes[at].block];
        if (block->loop == NO_INDEX)
            block->loop = loop;
        else
            g_array_index(loops, NaturalLoop, block->loop).parent = loop;
        for (uint32_t edge = finder->first_in[at]; edge != NO_INDEX; edge = finder->next_in[edge])
            g_array_append_val(stack, finder->source[edge]);
    }
}

static void set_depths(Graph *graph)
{
    NaturalLoop *loops = (void *)graph->loops->data;
    uint32_t kept = 0;
    for (guint i = graph->loops->len; i-- > 0;) {
        if (loops[i].parent != NO_INDEX)
            loops[i].depth = loops[loops[i].parent].depth + 1;
        kept += loops[i].depth <= MAX_LOOP_DEPTH;
    }
    if (kept == graph->loops->len)
        return;
    g_autofree uint32_t *moved = g_new(uint32_t, graph->loops->len);
    for (guint i = graph->loops->len, place = kept; i-- > 0;) {
        if (loops[i].parent != NO_INDEX)
            loops[i].parent = moved[loops[i].parent];
        moved[i] = loops[i].depth <= MAX_LOOP_DEPTH ? --place : loops[i].parent;
    }
    for (guint i = 0; i < graph->loops->len; i++)
        if (loops[i].depth <= MAX_LOOP_DEPTH)
            loops[moved[i]] = loops[i];
    g_array_set_size(graph->loops, kept);
    for (guint i = 0; i < graph->blocks->len; i++) {
        Block *block = &g_array_index(graph->blocks, Block, i);
        block->loop = block->loop != NO_INDEX ? moved[block->loop] : NO_INDEX;
    }
}

void loops_find(Graph *graph)
{
    const uint32_t count = graph->blocks->len;
    g_autofree Node *nodes = g_new0(Node, count);
    g_autofree uint32_t *node_of = g_new0(uint32_t, count);
    g_autofree uint32_t *parent = g_new(uint32_t, count);
    g_autofree uint32_t *first_in = g_new(uint32_t, count);
    g_autofree uint32_t *next_in = g_new(uint32_t, graph->edges->len);
    g_autofree uint32_t *source = g_new(uint32_t, graph->edges->len);
    g_autoptr(GArray) postorder = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    Finder finder = {
        .graph = graph,
        .blocks = (void *)graph->blocks->data,
        .edges = (void *)graph->edges->data,
        .nodes = nodes,
        .node_of = node_of,
        .parent = parent,
        .first_in = first_in,
        .next_in = next_in,
        .source = source,
        .postorder = postorder,
        .stack = stack,
    };
    for (uint32_t block = 0; block < count; block++)
        if (node_of[block] == 0)
            search_region(&finder, block);
    g_autofree Dominion *dominions =
        dominators_find(&(SearchedGraph){count, parent, first_in, next_in, source});
    for (uint32_t i = 0; i < count; i++) {
        push_latches(&finder, dominions, g_array_index(postorder, uint32_t, i));
        if (stack->len > 0)
            gather_loop(&finder, g_array_index(postorder, uint32_t, i));
    }
    set_depths(graph);
}

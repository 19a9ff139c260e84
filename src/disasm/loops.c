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
} SearchNode;

typedef struct {
    Graph *graph;
    Block *blocks;
    const Edge *edges;
    SearchNode *nodes;
    uint32_t *node_of; /* by block, plus one */
    SearchedGraph dfs;
    GArray *postorder;
    GArray *stack;
} LoopSearch;

static uint32_t add_node(LoopSearch *search, uint32_t block, uint32_t parent)
{
    const uint32_t node = search->dfs.count++;
    search->nodes[node] = (SearchNode){.block = block, .header = node};
    search->node_of[block] = node + 1;
    search->dfs.parent[node] = parent;
    search->dfs.first_in[node] = NO_INDEX;
    return node;
}

static void search_region(LoopSearch *search, uint32_t first_block)
{
    const uint32_t root = add_node(search, first_block, NO_INDEX);
    for (uint32_t at = root; at != NO_INDEX;) {
        SearchNode *node = &search->nodes[at];
        const Block *block = &search->blocks[node->block];
        if (node->next_edge == block->edge_count) {
            node->end = search->dfs.count;
            g_array_append_val(search->postorder, at);
            at = search->dfs.parent[at];
            continue;
        }
        const uint32_t edge = block->first_edge + node->next_edge++;
        const uint32_t target = search->edges[edge].to;
        search->dfs.source[edge] = at;
        if (search->node_of[target] == 0)
            at = add_node(search, target, at);
        const uint32_t to = search->node_of[target] - 1;
        if (to >= root) {
            search->dfs.next_in[edge] = search->dfs.first_in[to];
            search->dfs.first_in[to] = edge;
        }
    }
}

/* Puts on the stack the nodes from which an edge goes back to `header`, which dominates them. */
static void push_latches(LoopSearch *search, const DominatorRange *ranges, uint32_t header)
{
    for (uint32_t edge = search->dfs.first_in[header]; edge != NO_INDEX;
         edge = search->dfs.next_in[edge]) {
        const uint32_t from = search->dfs.source[edge];
        const bool goes_back = from >= header && from < search->nodes[header].end;
        /* Indirect jumps make no loops, or each handler of an interpreter would be one. */
        if (!goes_back || search->edges[edge].kind >= EDGE_CASE)
            continue;
        if (dominates(ranges[header], ranges[from]))
            g_array_append_val(search->stack, from);
        else
            search->graph->irreducible = true;
    }
}

/* Union-find with path halving. */
static uint32_t outermost_header(SearchNode *nodes, uint32_t at)
{
    for (; nodes[at].header != at; at = nodes[at].header)
        nodes[at].header = nodes[nodes[at].header].header;
    return at;
}

/* Walks back from the latches to the header. Inner loops exist already, and are taken whole. */
static void gather_loop(LoopSearch *search, uint32_t header)
{
    GArray *loops = search->graph->loops;
    GArray *stack = search->stack;
    const uint32_t loop = loops->len;
    g_array_append_vals(loops, &(NaturalLoop){search->nodes[header].block, NO_INDEX, 1}, 1);
    search->blocks[search->nodes[header].block].loop = loop;
    while (stack->len > 0) {
        const uint32_t at =
            outermost_header(search->nodes, g_array_index(stack, uint32_t, stack->len - 1));
        g_array_set_size(stack, stack->len - 1);
        if (at == header)
            continue;
        search->nodes[at].header = header;
        Block *block = &search->blocks[search->nodes[at].block];
        if (block->loop == NO_INDEX)
            block->loop = loop;
        else
            g_array_index(loops, NaturalLoop, block->loop).parent = loop;
        for (uint32_t edge = search->dfs.first_in[at]; edge != NO_INDEX;
             edge = search->dfs.next_in[edge])
            g_array_append_val(stack, search->dfs.source[edge]);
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
    g_autofree SearchNode *nodes = g_new0(SearchNode, count);
    g_autofree uint32_t *node_of = g_new0(uint32_t, count);
    g_autofree uint32_t *parent = g_new(uint32_t, count);
    g_autofree uint32_t *first_in = g_new(uint32_t, count);
    g_autofree uint32_t *next_in = g_new(uint32_t, graph->edges->len);
    g_autofree uint32_t *source = g_new(uint32_t, graph->edges->len);
    g_autoptr(GArray) postorder = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    LoopSearch search = {
        .graph = graph,
        .blocks = (void *)graph->blocks->data,
        .edges = (void *)graph->edges->data,
        .nodes = nodes,
        .node_of = node_of,
        .dfs = {0, parent, first_in, next_in, source},
        .postorder = postorder,
        .stack = stack,
    };
    for (uint32_t block = 0; block < count; block++)
        if (node_of[block] == 0)
            search_region(&search, block);
    g_autofree DominatorRange *ranges = dominators_find(&search.dfs);
    for (uint32_t i = 0; i < count; i++) {
        push_latches(&search, ranges, g_array_index(postorder, uint32_t, i));
        if (stack->len > 0)
            gather_loop(&search, g_array_index(postorder, uint32_t, i));
    }
    set_depths(graph);
}

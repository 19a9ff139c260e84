#include "dominators.h"

typedef struct {
    uint32_t semi; /* its semidominator */
    uint32_t dominator;
    uint32_t ancestor; /* in the forest of handled nodes, with path compression */
    uint32_t least;    /* the node with the least `semi` on the way up to `ancestor` */
    /* A list of the nodes whose semidominator this is. */
    uint32_t first_waiting;
    uint32_t next_waiting;
} DominatorNode;

static uint32_t least_above(DominatorNode *nodes, uint32_t *path, uint32_t node)
{
    uint32_t length = 0;
    for (uint32_t at = node;
         nodes[at].ancestor != NO_INDEX && nodes[nodes[at].ancestor].ancestor != NO_INDEX;
         at = nodes[at].ancestor)
        path[length++] = at;
    while (length > 0) {
        DominatorNode *below = &nodes[path[--length]];
        const DominatorNode *above = &nodes[below->ancestor];
        if (nodes[above->least].semi < nodes[below->least].semi)
            below->least = above->least;
        below->ancestor = above->ancestor;
    }
    return nodes[node].least;
}

static void find_immediate(const SearchedGraph *graph, DominatorNode *nodes)
{
    g_autofree uint32_t *path = g_new(uint32_t, graph->count);
    for (uint32_t at = graph->count; at-- > 0;) {
        const uint32_t parent = graph->parent[at];
        if (parent == NO_INDEX)
            continue;
        DominatorNode *node = &nodes[at];
        for (uint32_t edge = graph->first_in[at]; edge != NO_INDEX; edge = graph->next_in[edge]) {
            const uint32_t least = least_above(nodes, path, graph->source[edge]);
            node->semi = MIN(node->semi, nodes[least].semi);
        }
        node->next_waiting = nodes[node->semi].first_waiting;
        nodes[node->semi].first_waiting = at;
        node->ancestor = parent;
        for (uint32_t each = nodes[parent].first_waiting; each != NO_INDEX;
             each = nodes[each].next_waiting) {
            const uint32_t least = least_above(nodes, path, each);
            nodes[each].dominator = nodes[least].semi < nodes[each].semi ? least : parent;
        }
        nodes[parent].first_waiting = NO_INDEX;
    }
    for (uint32_t at = 0; at < graph->count; at++)
        if (graph->parent[at] != NO_INDEX && nodes[at].dominator != nodes[at].semi)
            nodes[at].dominator = nodes[nodes[at].dominator].dominator;
}

DominatorRange *dominators_find(const SearchedGraph *graph)
{
    g_autofree DominatorNode *nodes = g_new(DominatorNode, graph->count);
    for (uint32_t at = 0; at < graph->count; at++)
        nodes[at] = (DominatorNode){at, NO_INDEX, NO_INDEX, at, NO_INDEX, NO_INDEX};
    find_immediate(graph, nodes);

    /* A dominator has a lower number than its nodes. At first, `first` counts from its place. */
    DominatorRange *ranges = g_new0(DominatorRange, graph->count);
    for (uint32_t at = graph->count; at-- > 0;) {
        ranges[at].count++;
        if (nodes[at].dominator == NO_INDEX)
            continue;
        DominatorRange *above = &ranges[nodes[at].dominator];
        ranges[at].first = above->count + 1;
        above->count += ranges[at].count;
    }
    for (uint32_t at = 0; at < graph->count; at++)
        ranges[at].first +=
            nodes[at].dominator != NO_INDEX ? ranges[nodes[at].dominator].first : at;
    return ranges;
}

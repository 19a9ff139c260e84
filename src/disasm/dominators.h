/* Dominators by Lengauer and Tarjan's simple method, which no graph takes past m log n steps. */
#pragma once

#include "drilltop/disasm/instructions.h"

/* A graph whose nodes are numbered in the preorder of a depth-first search, from one root or more.
 */
typedef struct {
    uint32_t count;
    const uint32_t *parent;   /* in the search; NO_INDEX for a root */
    const uint32_t *first_in; /* by node, an edge or NO_INDEX */
    const uint32_t *next_in;  /* by edge, the next that leads to the same node */
    const uint32_t *source;   /* by edge; none may lead from one root's nodes to another's */
} SearchedGraph;

/* A node's place in a preorder of the dominator tree, and how many it dominates, itself included.
 */
typedef struct {
    uint32_t first;
    uint32_t count;
} DominatorRange;

/* By node. For the caller to free. */
DominatorRange *dominators_find(const SearchedGraph *graph);

static inline bool dominates(DominatorRange outer, DominatorRange inner)
{
    return inner.first - outer.first < outer.count;
}

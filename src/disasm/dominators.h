/*
 * Finds dominators by Lengauer and Tarjan's simple method, in O(m log n). A node dominates another
 * if every path from the root to the other passes through it.
 */
#pragma once

#include "drilltop/disasm/instructions.h"

/* A graph numbered in the preorder of a depth-first search, from one root or more. */
typedef struct {
    uint32_t count;
    uint32_t *parent;   /* in the search; NO_INDEX for a root */
    uint32_t *first_in; /* by node, an edge or NO_INDEX */
    uint32_t *next_in;  /* by edge, the next that leads to the same node */
    uint32_t *source;   /* by edge; none may lead from one root's nodes to another's */
} SearchedGraph;

/* The nodes that one dominates, itself included, as a range in the dominator tree's preorder. */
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

/* A tally as a tree. It borrows from the tally. Trees can be thousands of levels deep. */
#pragma once

#include "drilltop/query/tally.h"

#define CALL_ROOT 0
/* No node is the root's child or sibling, so its index ends those lists. */
#define CALL_NONE 0

typedef struct {
    /* NULL for a process, and for the root of a tree that is not about one function. */
    const Function *function;
    const char *name;     /* the function's or the process's, or "all" */
    uint32_t parent;      /* always a smaller index */
    uint32_t first_child; /* children run from heaviest to lightest */
    uint32_t next_sibling;
    uint32_t depth;
    uint64_t self; /* of the stacks that end here, in the tree's direction */
    uint64_t total;
} CallNode;

/* For a profile that counts calls: which weight of a node says how often that call was made. */
typedef enum {
    CALLS_NOT_COUNTED,
    CALLS_IN_SELF,
    CALLS_IN_TOTAL,
} CallCounts;

typedef struct {
    CallNode *nodes;
    uint32_t count;
    CallCounts counts;
    uint64_t least_total; /* lighter nodes may lack their children; 0 if the tree is whole */
} CallTree;

/* From roots to leaves. With `by_process`, the first level is the processes, merged by name. */
CallTree *calltree_top_down(const Tally *tally, bool by_process);
/*
 * From each leaf function out through its callers. Such a tree can be huge, so once it has
 * `ample_nodes` nodes (UINT32_MAX for no limit), only branches of 0.01% or more are followed.
 */
CallTree *calltree_bottom_up(const Tally *tally, uint32_t ample_nodes);
/*
 * Rooted at the function: who calls it, counted from its innermost call in each stack. Where the
 * weights are calls, it has one level: how often each caller itself called the function.
 */
CallTree *calltree_callers(const Tally *tally, const Function *function);
/*
 * Rooted at the function: what it calls, counted from its outermost call in each stack. Where the
 * weights are calls, it has one level: how often the function itself called each.
 */
CallTree *calltree_callees(const Tally *tally, const Function *function);
void calltree_free(CallTree *tree);

/*
 * How often the node's call was made, in a tree that has `counts`. For the root: the calls of its
 * function, or all calls.
 */
uint64_t calltree_calls(const CallTree *tree, uint32_t node);

/*
 * The critical path: a GArray of uint32_t node indices that follows the heaviest child down from
 * the root, which is left out. It ends where a node's own weight exceeds that of every child.
 */
GArray *calltree_critical_path(const CallTree *tree);

/* The next node in depth-first order, or CALL_NONE. Without `descend`, skips those below `node`. */
uint32_t calltree_next(const CallTree *tree, uint32_t node, bool descend);

/* Of the kernel proper, a module of it, or a BPF program. False for NULL. */
bool function_is_kernel(const Function *function);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, calltree_free)

/* Grows a CallTree path by path. */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/query/calltree.h"

typedef struct {
    CallTree tree;
    uint32_t capacity;
    IdMap children;
} Grower;

/* A tree that is only its root, which stands for `function` or, if that is NULL, for all. */
Grower grower_start(const Function *function);
/* The parent's child for a function, added if need be. */
uint32_t grower_call(Grower *grower, uint32_t parent, const Function *function);
/* The root's child for a process. `name` must be the same pointer for the same text. */
uint32_t grower_process(Grower *grower, const char *name);
/* Sums each node's `self` into totals, orders the children, and hands over the tree. */
CallTree *grower_finish(Grower *grower);

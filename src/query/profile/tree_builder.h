/* Grows a CallTree path by path. */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/query/calltree.h"

typedef struct {
    CallTree tree;
    uint32_t capacity;
    IdMap children;
} TreeBuilder;

/* A tree that is only its root, which stands for `function` or, if that is NULL, for all. */
TreeBuilder tree_builder_start(const Function *function);
/* The parent's child for a function, added if need be. */
uint32_t tree_builder_call(TreeBuilder *builder, uint32_t parent, const Function *function);
/* The root's child for a process. `name` must be the same pointer for the same text. */
uint32_t tree_builder_process(TreeBuilder *builder, const char *name);
/* Sums each node's `self` into totals, orders the children, and hands over the tree. */
CallTree *tree_builder_finish(TreeBuilder *builder);

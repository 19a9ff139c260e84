/* What one segment's ids stand for. Ids that damage has left undefined resolve to "[missing]". */
#pragma once

#include "drilltop/model/stack.h"
#include "drilltop/model/task.h"

/* Stacks form a tree. These nodes are in every dictionary. */
enum {
    STACK_ROOT = 0, /* the empty stack; it has no frame */
    STACK_TRUNCATED = 1,
    STACK_MISSING = 2,
    STACK_FIRST = 3,
};

enum {
    FRAME_MISSING = 0,
    FRAME_TRUNCATED = 1,
    FRAME_FIRST = 2,
};

typedef struct {
    uint32_t parent; /* the caller's node, always a smaller id */
    uint32_t frame;
} StackNode;

typedef struct {
    const Module *module;
    uint64_t address;
    Naming naming;
} Frame;

typedef struct Dictionary Dictionary;

uint32_t dictionary_segment(const Dictionary *dictionary);
uint32_t dictionary_task_count(const Dictionary *dictionary);
uint32_t dictionary_frame_count(const Dictionary *dictionary);
uint32_t dictionary_stack_count(const Dictionary *dictionary);

/* Every id that the store or the dictionary gives out is below the matching count. */
const Task *dictionary_task(const Dictionary *dictionary, uint32_t task);
const Frame *dictionary_frame(const Dictionary *dictionary, uint32_t frame);
const StackNode *dictionary_stacks(const Dictionary *dictionary);
/* Whether the stack holds FRAME_TRUNCATED, and so does not reach its root. */
bool dictionary_is_truncated(const Dictionary *dictionary, uint32_t stack);

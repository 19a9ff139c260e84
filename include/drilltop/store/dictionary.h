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

/* Ids of string labels' values. Those from 2 to 63 are kept for recordings of version 1. */
enum {
    STRING_NONE = 0, /* "" */
    STRING_MISSING = 1,
    STRING_FIRST = 64,
};

/* A dictionary has up to a million nodes, which are read out of order, so each is one word. */
typedef struct {
    uint64_t parent : 24; /* the caller's node, always a smaller id */
    uint64_t frame : 24;
    uint64_t depth : 15;
    uint64_t truncated : 1; /* it holds FRAME_TRUNCATED, and so does not reach its root */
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
uint32_t dictionary_string_count(const Dictionary *dictionary);

/* Every id that the store or the dictionary gives out is below the matching count. */
const Task *dictionary_task(const Dictionary *dictionary, uint32_t task);
const Frame *dictionary_frame(const Dictionary *dictionary, uint32_t frame);
const StackNode *dictionary_stacks(const Dictionary *dictionary);
const char *dictionary_string(const Dictionary *dictionary, uint64_t string);

/* A function's basic blocks, the edges between them, and its natural loops. */
#pragma once

#include "drilltop/disasm/instructions.h"

typedef enum {
    EDGE_NEXT,
    EDGE_JUMP,
    EDGE_CASE,  /* read from a jump table */
    EDGE_GUESS, /* from an indirect jump without a table, to a block that nothing else leads to */
} EdgeKind;

typedef struct {
    uint32_t from;
    uint32_t to;
    EdgeKind kind;
} Edge;

/* How control can go from a block to somewhere that is not in the graph. */
typedef enum {
    LEAVE_NEVER,
    LEAVE_RETURN,
    LEAVE_STOP,
    LEAVE_JUMP,    /* a tail call, or a jump to a part that the compiler has moved away */
    LEAVE_UNKNOWN, /* an indirect jump without a table */
} BlockExit;

typedef struct {
    uint32_t first; /* instruction */
    uint32_t count;
    uint32_t first_edge;
    uint32_t edge_count;
    uint32_t loop; /* the innermost, or NO_INDEX */
    BlockExit leave;
    bool padding; /* it is alignment padding that nothing leads to */
} Block;

typedef struct {
    uint32_t header; /* block */
    uint32_t parent; /* always a greater index, or NO_INDEX */
    uint32_t depth;  /* 1 for an outermost loop */
} NaturalLoop;

typedef struct {
    Code *code;
    GArray *instructions;
    GArray *block_of; /* uint32_t by instruction */
    GArray *blocks;   /* by address */
    GArray *edges;    /* by the block they come from */
    GArray *loops;
    bool irreducible; /* it has a cycle with several ways in, which is no natural loop */
} Graph;

/* A counted reference, which holds one to the code. The code's machine must be supported. */
Graph *graph_new(Code *code);
Graph *graph_ref(Graph *graph);
void graph_unref(Graph *graph);

/* The block that holds the address, or NO_INDEX. */
uint32_t graph_block_at(const Graph *graph, uint64_t address);
uint64_t graph_block_start(const Graph *graph, uint32_t block);
uint64_t graph_block_end(const Graph *graph, uint32_t block);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_unref)

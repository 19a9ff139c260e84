/* The hottest loops and recursions of a window, across all programs. */
#pragma once

#include "drilltop/image/image.h"
#include "drilltop/query/code_loader.h"

typedef struct {
    const Routine *routine;
    bool recursion;
    uint64_t header; /* the address; for a recursion, the routine's start */
    uint32_t depth;  /* of nesting, from 1; for a recursion, the most calls in one stack */
    /* The function, perhaps an inlined one, that holds all of it, and its first line there. */
    SourceFrame place;
    Heat heat;         /* `self` leaves out inner loops and calls, and `total` has both */
    AddressRange span; /* from a loop's first block to its last */
} HotLoop;

/* It borrows from the sites. */
typedef struct {
    GArray *rows;        /* largest `self` first, then largest `total` */
    uint64_t unexamined; /* the `self` of routines whose code was not at hand */
    bool pending;        /* the loader is reading files for it */
    GStringChunk *strings;
} HotLoops;

HotLoops *hot_loops_new(const Sites *sites, CodeLoader *loader, Store *store);
void hot_loops_free(HotLoops *loops);

/* "inlined in host", or just the function. For the caller to free, like the next. */
char *hot_loop_name(const HotLoop *loop);
/* Says how much of `whole` was not examined; NULL where that is next to nothing. */
char *hot_loops_caveat(const HotLoops *loops, uint64_t whole);

/* Each loop's place, as a HotLoop has it, with strings from the code. For the caller to free. */
SourceFrame *hot_loops_places(const Graph *graph);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HotLoops, hot_loops_free)

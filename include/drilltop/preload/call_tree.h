/*
 * The body of --calls' shared memory: a tree of calling contexts for each thread, whose counters
 * only grow. drilltop reads them whenever it likes, so no call ever waits for it.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define CALLS_VARIABLE "DRILLTOP_CALLS"

/* A deeper call is attached here under its direct caller, and the levels between are dropped. */
#define CALLS_MAX_DEPTH 1024
/* Past this many nodes, a new context keeps only its caller, below a CALLS_CUT. */
#define CALLS_MAX_CONTEXTS (1U << 19)
#define CALLS_MAX_NODES (1U << 20)
#define CALLS_MAX_THREADS 16384

/* The code of a node that stands for callers which were left out. */
#define CALLS_CUT 1

/* Node 0 and thread 0 absorb writes when the arrays are full, and are never read. */
typedef struct {
    _Alignas(64) _Atomic uint64_t calls;
    _Atomic uint64_t self_ns;
    uint64_t code;
    uint32_t parent; /* a smaller index; 0 in a thread's root, which is no function */
    uint32_t thread;

    /* For the library alone. */
    uint64_t address;
    uint32_t unloads; /* the count of dlclose() calls when `code` was last checked */
    uint32_t next;    /* in its hash bucket */
    _Atomic uint32_t last_child;
} CallsNode;

/* The low bits of a thread's `state`. The higher bits count how often the slot was reused. */
typedef enum {
    CALLS_THREAD_STARTING,
    CALLS_THREAD_RUNS,
    CALLS_THREAD_ENDED,
    CALLS_THREAD_READ, /* drilltop has read it all, so a new thread may reuse the tree */
    CALLS_THREAD_PHASES,
} CallsThreadPhase;

typedef struct {
    _Alignas(64) _Atomic uint32_t state;
    int32_t tid;
    uint32_t root;
    /* The time since `switched_ns` belongs to this node, and is not yet in its self_ns. */
    _Atomic uint32_t current;
    _Atomic uint64_t switched_ns;
    uint64_t start_ns;
    char name[16];
} CallsThread;

/* Bits that say which limits were reached. */
typedef enum {
    CALLS_FOLDED = 1 << 0,
    CALLS_THREADS_MERGED = 1 << 1,
} CallsLimit;

typedef struct {
    _Atomic uint32_t last_node;
    _Atomic uint32_t last_thread;
    _Atomic uint32_t limits;
    _Atomic uint64_t lost_calls;
    CallsThread threads[CALLS_MAX_THREADS];
    CallsNode nodes[CALLS_MAX_NODES];
} CallsArea;

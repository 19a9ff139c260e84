/* Finds and creates the nodes and threads of drilltop/preload/call_tree.h. */
#pragma once

#include <signal.h>

#include "../connection.h"
#include "drilltop/preload/call_tree.h"

#define TREE_BUCKET_BITS 17
#define TREE_SCRATCH_BYTES (sizeof(uint32_t) << TREE_BUCKET_BITS)

typedef struct {
    Connection *connection;
    CallsArea *area;
    CallsThread *thread;
} ThreadTree;

/* Set between guard_enter() and guard_leave(). The hooks then ignore calls, which are our own. */
extern THREAD_LOCAL bool guard_active;
extern _Atomic uint32_t tree_unloads;

/* A guard blocks signals during a rare, long step, and preserves errno. */
typedef struct {
    uint64_t signals;
    int errnum;
    bool nested;
} Guard;
Guard guard_enter(void);
void guard_leave(Guard guard);

/* For the calling thread, inside a guard. */
ThreadTree tree_claim(Connection *connection, SharedHeader *shared);
void tree_release(const ThreadTree *tree);

/* The slow part of tree_child(). */
uint32_t tree_search(const ThreadTree *tree, uint32_t parent, uintptr_t function, uint32_t limit);

/* The node of `function` under `parent`. Creates it if there are under `limit` nodes; else 0. */
static inline uint32_t tree_child(const ThreadTree *tree, uint32_t parent, uintptr_t function,
                                  uint32_t limit)
{
    const CallsNode *nodes = tree->area->nodes;
    const uint32_t guess = atomic_load_explicit(&nodes[parent].last_child, memory_order_relaxed);
    return nodes[guess].address == function && nodes[guess].unloads == tree_unloads
               ? guess
               : tree_search(tree, parent, function, limit);
}

/* Finds and makes a process's nodes and threads in drilltop/preload/call_tree.h. */
#pragma once

#include <signal.h>

#include "../link.h"
#include "drilltop/preload/call_tree.h"

#define TREE_BUCKET_BITS 17
#define TREE_SCRATCH_BYTES (sizeof(uint32_t) << TREE_BUCKET_BITS)

typedef struct {
    Link *link;
    CallsArea *area;
    CallsThread *thread;
} Tree;

/* Set between tree_shield() and tree_unshield(), when calls are this library's own doing. */
extern THREAD_LOCAL bool tree_shielded;
extern _Atomic uint32_t tree_unloads;

/* Keeps signal handlers out of rare, long steps. The pair keeps errno. */
typedef struct {
    uint64_t signals;
    int errnum;
    bool nested;
} Shield;
Shield tree_shield(void);
void tree_unshield(Shield shield);

/* For the calling thread, which has to be shielded. */
Tree tree_claim(Link *link, SharedHeader *shared);
void tree_release(const Tree *tree);

/* The slow part of tree_child(). */
uint32_t tree_search(const Tree *tree, uint32_t parent, uintptr_t function, uint32_t limit);

/* The node of `function` below `parent`. A new one is made below the `limit`; else it is 0. */
static inline uint32_t tree_child(const Tree *tree, uint32_t parent, uintptr_t function,
                                  uint32_t limit)
{
    const CallsNode *nodes = tree->area->nodes;
    const uint32_t guess = atomic_load_explicit(&nodes[parent].last_child, memory_order_relaxed);
    return nodes[guess].address == function && nodes[guess].unloads == tree_unloads
               ? guess
               : tree_search(tree, parent, function, limit);
}

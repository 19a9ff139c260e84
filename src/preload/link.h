/*
 * A preloaded library's side of drilltop/preload/shared.h. Each library has its own copy. Any
 * thread may call it. No call changes errno, takes a lock, calls malloc or can be cancelled.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "drilltop/preload/shared.h"

#define EXPORTED __attribute__((visibility("default")))
/* Any other model could call malloc on a thread's first use. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define LINK_MODULE_CACHE 4096

/* One process's own. However a child is forked, the kernel gives it zeros here. */
typedef struct {
    SharedHeader *_Atomic shared;
    _Atomic uint32_t state;
    uint32_t generation; /* higher in a child: it tells a thread that its own state is inherited */
    _Atomic uint64_t module_cache[LINK_MODULE_CACHE];
    _Alignas(64) uint8_t scratch[]; /* the feature's own */
} Link;

/*
 * Call it once, when `environ` is set. NULL where drilltop did not start this process's family.
 * Unlike the others, it may call malloc.
 */
Link *link_open(const char *variable, size_t body_bytes, size_t scratch_bytes);

/* The slow part of link_shared(). */
SharedHeader *link_attach(Link *link);

/* The process's shared memory, or NULL where nobody reads it. */
static inline SharedHeader *link_shared(Link *link)
{
    SharedHeader *shared = atomic_load_explicit(&link->shared, memory_order_acquire);
    if (shared == NULL)
        return link_attach(link);
    return atomic_load_explicit(&shared->closed, memory_order_relaxed) ? NULL : shared;
}

/* A hint, for a thread that has been kept waiting: a chroot looks the same. */
bool link_reader_seems_dead(void);

uint64_t link_now_ns(void);
int32_t link_thread_id(void);
void link_thread_name(char name[SHARED_NAME_BYTES]);

/* The code of an address in a loaded file or anywhere else. The link must be attached. */
uint64_t link_code(Link *link, uint64_t address);
/* Call it whenever a library may have been unloaded. */
void link_forget_modules(Link *link);

/*
 * A preloaded library's side of drilltop/preload/shared.h. Each library has its own copy of this
 * code. Any thread may call it. No call changes errno, takes a lock, calls malloc or is a
 * cancellation point.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "drilltop/preload/shared.h"

#define EXPORTED __attribute__((visibility("default")))
/* Any other TLS model could call malloc on a thread's first access. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define MODULE_CACHE_SLOTS 4096

/* Per-process state. It is mapped with MADV_WIPEONFORK, so any forked child finds it zeroed. */
typedef struct {
    SharedHeader *_Atomic shared;
    _Atomic uint32_t state;
    uint32_t generation; /* higher in a child, so a thread can tell that its own state is stale */
    _Atomic uint64_t module_cache[MODULE_CACHE_SLOTS];
    _Alignas(64) uint8_t scratch[]; /* the feature's own */
} Connection;

/* Call it once, when `environ` is set. `variable` names the feature's environment variable. NULL
 * unless drilltop started this process or an ancestor. Unlike the others, it may call malloc. */
Connection *connection_open(const char *variable, size_t body_bytes, size_t scratch_bytes);

/* The slow part of connection_shared(). */
SharedHeader *connection_attach(Connection *connection);

/* The process's shared memory, or NULL where nobody reads it. */
static inline SharedHeader *connection_shared(Connection *connection)
{
    SharedHeader *shared = atomic_load_explicit(&connection->shared, memory_order_acquire);
    if (shared == NULL)
        return connection_attach(connection);
    return atomic_load_explicit(&shared->closed, memory_order_relaxed) ? NULL : shared;
}

/* Whether drilltop seems to have exited. Only a hint: in a chroot it always seems so. */
bool connection_reader_seems_dead(void);

uint64_t monotonic_now_ns(void);
int32_t current_thread_id(void);
void current_thread_name(char name[SHARED_NAME_BYTES]);

/* Encodes an address as a code (see shared.h). The connection must be attached. */
uint64_t modules_encode_address(Connection *connection, uint64_t address);
/* Call it whenever a library may have been unloaded. */
void modules_forget(Connection *connection);

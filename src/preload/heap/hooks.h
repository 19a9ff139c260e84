/*
 * The library behind --heap. malloc.c and operators.c wrap the allocator. For each allocation they
 * hash the caller's stack (walk.h), and write an event to the shared ring (log.h). A stack's frames
 * are sent only the first time that its hash is seen. This header has what the wrappers share.
 */
#pragma once

#include "../connection.h"
#include "log.h"

typedef struct {
    bool inside; /* this library or the allocator is at work, and its own calls are not counted */
    /* An operator new is running. If it calls malloc, that is logged as the allocation of new's
     * caller, and clears this flag. The frame is a copy, because an exception can leave it set. */
    bool in_new;
    StartFrame new_frame;
    size_t new_bytes;
    const void *deleting; /* an operator delete has counted this block, so free must not */
} HookState;

extern THREAD_LOCAL HookState hook_state;
extern _Atomic bool hooks_ready;

void hooks_set_up(void);
void operators_set_up(void);

/* False for a call that is not to be counted. After true, hooks_leave() has to follow. */
static inline bool hooks_enter(void)
{
    if (hook_state.inside)
        return false;
    hook_state.inside = true;
    if (!atomic_load_explicit(&hooks_ready, memory_order_acquire))
        hooks_set_up();
    return true;
}

static inline void hooks_leave(void)
{
    hook_state.inside = false;
}

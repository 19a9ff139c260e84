/* What the stand-ins for malloc and for operator new share. */
#pragma once

#include "../link.h"
#include "log.h"

typedef struct {
    bool inside; /* this library or the allocator is at work, and its own calls are not counted */
    /*
     * An operator new is under way. If it calls malloc, that counts as its caller's allocation and
     * clears this. A copy, because an exception may leave it behind.
     */
    bool in_new;
    Origin new_origin;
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

/* Wrappers for the malloc family. Each forwards its call to the next allocator in link order. */
#include "hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "../redirect.h"

THREAD_LOCAL HookState hook_state;
_Atomic bool hooks_ready;

/* glibc's dlsym() allocates only to report a failure, and glibc has all of these. */
static struct {
    AnyFunction malloc;
    AnyFunction calloc;
    AnyFunction realloc;
    AnyFunction free;
    AnyFunction posix_memalign;
    AnyFunction aligned_alloc;
    AnyFunction memalign;
    AnyFunction valloc;
    AnyFunction pvalloc;
} next;

#define FIND_NEXT(name) (next.name = (AnyFunction)dlsym(RTLD_NEXT, #name))

/* It runs before there is a second thread, since making one allocates. */
void hooks_set_up(void)
{
    const int errnum = errno;
    if (next.malloc == NULL) {
        FIND_NEXT(malloc);
        FIND_NEXT(calloc);
        FIND_NEXT(realloc);
        FIND_NEXT(free);
        FIND_NEXT(posix_memalign);
        FIND_NEXT(aligned_alloc);
        FIND_NEXT(memalign);
        FIND_NEXT(valloc);
        FIND_NEXT(pvalloc);
        operators_set_up();
    }
    /* The loader can allocate before libc has started. */
    if (environ != NULL) {
        log_open();
        redirect_start();
        atomic_store(&hooks_ready, true);
    }
    errno = errnum;
}

/* Other libraries' constructors often allocate before this runs. */
__attribute__((constructor)) static void attach(void)
{
    if (hooks_enter())
        hooks_leave();
}

/* Always inlined, so that the walk starts with the wrapper's caller. */
static inline __attribute__((always_inline)) void *finish(void *block, size_t size_bytes)
{
    const StartFrame start_frame = current_frame();
    if (block != NULL && hook_state.in_new)
        log_allocation(&hook_state.new_frame, block, hook_state.new_bytes);
    else if (block != NULL)
        log_allocation(&start_frame, block, size_bytes);
    hook_state.in_new = false;
    hooks_leave();
    return block;
}

/* The pointer to the real function is read late, since hooks_enter() may be what sets it. */
#define PASS(name)                                                                                 \
    static inline __attribute__((always_inline)) void *name(const AnyFunction *real, size_t first, \
                                                            size_t second,                         \
                                                            __attribute__((unused)) size_t third)

PASS(pass_sized)
{
    return hooks_enter() ? finish((*real)(first, second, 0), first) : (*real)(first, second, 0);
}

PASS(pass_aligned)
{
    return hooks_enter() ? finish((*real)(first, second, 0), second) : (*real)(first, second, 0);
}

PASS(pass_calloc)
{
    return hooks_enter() ? finish((*real)(first, second, 0), first * second)
                         : (*real)(first, second, 0);
}

PASS(pass_posix_memalign)
{
    if (!hooks_enter())
        return (*real)(first, second, third);
    void *result = (*real)(first, second, third);
    finish((int)(intptr_t)result == 0 ? *(void **)first : NULL, third);
    return result;
}

/* glibc's reallocarray() ends in a jump to realloc(). */
PASS(pass_realloc)
{
    if (!hooks_enter())
        return (*real)(first, second, 0);
    void *old = (void *)first;
    const Reservation reservation = old != NULL ? log_reserve() : (Reservation){0};
    void *block = (*real)(first, second, 0);
    log_free(reservation, block != NULL || second == 0 ? old : NULL);
    return finish(block, second);
}

PASS(pass_free)
{
    void *block = (void *)first;
    if (block == NULL)
        return NULL;
    if (!hooks_enter())
        return (*real)(first, second, 0);
    if (walk_in_loader((uintptr_t)__builtin_return_address(0)))
        log_loader_free(block);
    if (block != hook_state.deleting)
        log_free(log_reserve(), block);
    (*real)(first, second, 0);
    hooks_leave();
    return NULL;
}

EXPORTED void *malloc(size_t size)
{
    return pass_sized(&next.malloc, size, 0, 0);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    redirect_note_calloc(__builtin_return_address(0));
    return pass_calloc(&next.calloc, nmemb, size, 0);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return pass_aligned(&next.aligned_alloc, alignment, size, 0);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return pass_aligned(&next.memalign, alignment, size, 0);
}

EXPORTED void *valloc(size_t size)
{
    return pass_sized(&next.valloc, size, 0, 0);
}

EXPORTED void *pvalloc(size_t size)
{
    return pass_sized(&next.pvalloc, size, 0, 0);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    return (int)(intptr_t)pass_posix_memalign(&next.posix_memalign, (size_t)memptr, alignment,
                                              size);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    return pass_realloc(&next.realloc, (size_t)ptr, size, 0);
}

EXPORTED void free(void *ptr)
{
    pass_free(&next.free, (size_t)ptr, 0, 0);
}

/* clang-format off */
REDIRECT(malloc, pass_sized)
REDIRECT(calloc, pass_calloc)
REDIRECT(aligned_alloc, pass_aligned)
REDIRECT(memalign, pass_aligned)
REDIRECT(valloc, pass_sized)
REDIRECT(pvalloc, pass_sized)
REDIRECT(posix_memalign, pass_posix_memalign)
REDIRECT(realloc, pass_realloc)
REDIRECT(free, pass_free)

/* Stand-ins for the malloc family. Each passes its call on to whichever allocator comes next. */
#include "hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

THREAD_LOCAL HookState hook_state;
_Atomic bool hooks_ready;

/* glibc's dlsym() allocates only to report a failure, and glibc has all of these. */
static struct {
    __typeof__(malloc) *malloc;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
    __typeof__(free) *free;
    __typeof__(posix_memalign) *posix_memalign;
    __typeof__(aligned_alloc) *aligned_alloc;
    __typeof__(memalign) *memalign;
    __typeof__(valloc) *valloc;
    __typeof__(pvalloc) *pvalloc;
} next;

#define FIND_NEXT(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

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

/* Always inlined, so that the walk starts with the stand-in's caller. */
static inline __attribute__((always_inline)) void *finish(void *block, size_t size_bytes)
{
    const Origin origin = origin_here();
    if (block != NULL && hook_state.in_new)
        log_allocation(&hook_state.new_origin, block, hook_state.new_bytes);
    else if (block != NULL)
        log_allocation(&origin, block, size_bytes);
    hook_state.in_new = false;
    hooks_leave();
    return block;
}

EXPORTED void *malloc(size_t size)
{
    return hooks_enter() ? finish(next.malloc(size), size) : next.malloc(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    return hooks_enter() ? finish(next.calloc(nmemb, size), nmemb * size)
                         : next.calloc(nmemb, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return hooks_enter() ? finish(next.aligned_alloc(alignment, size), size)
                         : next.aligned_alloc(alignment, size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return hooks_enter() ? finish(next.memalign(alignment, size), size)
                         : next.memalign(alignment, size);
}

EXPORTED void *valloc(size_t size)
{
    return hooks_enter() ? finish(next.valloc(size), size) : next.valloc(size);
}

EXPORTED void *pvalloc(size_t size)
{
    return hooks_enter() ? finish(next.pvalloc(size), size) : next.pvalloc(size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (!hooks_enter())
        return next.posix_memalign(memptr, alignment, size);
    const int result = next.posix_memalign(memptr, alignment, size);
    finish(result == 0 ? *memptr : NULL, size);
    return result;
}

/* glibc's reallocarray() ends in a jump to this. */
EXPORTED void *realloc(void *ptr, size_t size)
{
    if (!hooks_enter())
        return next.realloc(ptr, size);
    const Ticket ticket = ptr != NULL ? log_take_ticket() : (Ticket){0};
    void *block = next.realloc(ptr, size);
    log_free(ticket, block != NULL || size == 0 ? ptr : NULL);
    return finish(block, size);
}

EXPORTED void free(void *ptr)
{
    if (ptr == NULL)
        return;
    if (!hooks_enter()) {
        next.free(ptr);
        return;
    }
    if (walk_in_loader((uintptr_t)__builtin_return_address(0)))
        log_loader_free(ptr);
    if (ptr != hook_state.deleting)
        log_free(log_take_ticket(), ptr);
    next.free(ptr);
    hooks_leave();
}

#include "shadow.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "drilltop/preload/shared.h"

#define FIRST_CAPACITY 256U
/* How much of a frame is searched for its return address: always, and after a longjmp. */
#define QUICK_SEARCH_BYTES 1024
#define FULL_SEARCH_BYTES (1 << 20)
#define MAX_PROLOGUE_BYTES 512

static size_t copy_bytes(uint32_t growths)
{
    return FIRST_CAPACITY * sizeof(Activation) << growths;
}

bool shadow_grow(ShadowStack *shadow)
{
    if (shadow->growths == SHADOW_MAX_GROWTHS)
        return false;
    Activation *items =
        (Activation *)syscall(SYS_mmap, NULL, copy_bytes(shadow->growths), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
    if (items == MAP_FAILED)
        return false;
    if (shadow->items != NULL)
        memcpy(items, shadow->items, shadow->capacity * sizeof *items);
    items[0].stack_pointer = UINTPTR_MAX;
    shadow->capacity = FIRST_CAPACITY << shadow->growths;
    shadow->items = shadow->copies[shadow->growths++] = items;
    return true;
}

void shadow_free(ShadowStack *shadow)
{
    for (uint32_t i = 0; i < shadow->growths; i++)
        syscall(SYS_munmap, shadow->copies[i], copy_bytes(i));
    *shadow = (ShadowStack){0};
}

static bool is_on(const stack_t *stack, uintptr_t stack_pointer)
{
    return stack_pointer - (uintptr_t)stack->ss_sp < stack->ss_size;
}

/* The stack for signals may lie above or below the thread's own. */
static stack_t signal_stack(void)
{
    const int errnum = errno;
    stack_t stack = {0};
    syscall(SYS_sigaltstack, NULL, &stack);
    errno = errnum;
    return stack;
}

uint32_t shadow_find_live(const ShadowStack *shadow, uintptr_t stack_pointer)
{
    uint32_t depth = shadow->depth;
    if (!shadow->jumped && shadow->items[depth].stack_pointer >= stack_pointer)
        return depth;
    const stack_t stack = signal_stack();
    const bool in_handler = is_on(&stack, stack_pointer);
    for (; depth > 0; depth--) {
        const uintptr_t theirs = shadow->items[depth].stack_pointer;
        if (is_on(&stack, theirs) == in_handler ? theirs >= stack_pointer : in_handler)
            break;
    }
    return depth;
}

/* Ignores the top bits, which may hold an arm64 pointer signature. */
static bool holds(uintptr_t slot, uintptr_t address)
{
    return ((*(const uintptr_t *)slot ^ address) & CODE_ADDRESS_MASK) == 0;
}

/*
 * A callee's return address lies below its caller's stack pointer. The search cannot leave the
 * stack, because that address is on it.
 */
static bool is_below(const Activation *callee, const Activation *caller, size_t search_bytes)
{
    const uintptr_t from = callee->stack_pointer;
    const uintptr_t to = caller->stack_pointer;
    if (to <= from)
        return to < from; /* a live caller at a lower address is on another stack */
    if (to - from <= QUICK_SEARCH_BYTES && holds(to - sizeof(uintptr_t), callee->return_address))
        return true;
    for (uintptr_t slot = from; slot < to; slot += sizeof(uintptr_t))
        if (slot - from >= search_bytes || holds(slot, callee->return_address))
            return true;
    return false;
}

static uint32_t host_of(const ShadowStack *shadow, uint32_t depth)
{
    while (shadow->items[depth].inlined)
        depth--;
    return depth;
}

/* Whether the hook was called from the function's own code, rather than from `host`'s. */
static bool has_own_frame(const Activation *entering, const Activation *host)
{
    const uintptr_t into_own = entering->hook_site - entering->function;
    return into_own < MIN(entering->hook_site - host->function, MAX_PROLOGUE_BYTES);
}

/* The index of an entry in this frame with the same hook site, or 0. One site cannot be active
 * twice in a frame, so such an entry is stale. */
static uint32_t find_earlier_entry(const ShadowStack *shadow, uint32_t depth, uintptr_t hook_site)
{
    for (; shadow->items[depth].hook_site != hook_site; depth--)
        if (!shadow->items[depth].inlined)
            return 0;
    return depth;
}

uint32_t shadow_find_caller(const ShadowStack *shadow, Activation *entering)
{
    const size_t search_bytes = shadow->jumped ? FULL_SEARCH_BYTES : QUICK_SEARCH_BYTES;
    uint32_t depth = shadow_find_live(shadow, entering->stack_pointer);
    while (depth > 0) {
        /* No compiler inlines a function that calls setjmp, so a longjmp lands in a host. */
        depth = shadow->jumped ? host_of(shadow, depth) : depth;
        const Activation *top = &shadow->items[depth];
        if (is_below(entering, top, search_bytes))
            break;
        const uint32_t earlier = find_earlier_entry(shadow, depth, entering->hook_site);
        if (earlier == 0 && top->return_address == entering->return_address &&
            !(shadow->jumped && has_own_frame(entering, top))) {
            entering->inlined = true;
            entering->stack_pointer = top->stack_pointer;
            break;
        }
        depth = (earlier != 0 ? earlier : host_of(shadow, depth)) - 1;
    }
    return depth;
}

uint32_t shadow_find_exit(const ShadowStack *shadow, const Activation *leaving, uint32_t *running)
{
    const Activation *items = shadow->items;
    /* A function may jump to the hook once its own frame is gone. */
    const bool frameless = leaving->hook_site == leaving->return_address;
    uint32_t depth = *running = shadow->depth;
    if (!shadow->jumped && items[depth].function == leaving->function &&
        items[depth - frameless].stack_pointer >= leaving->stack_pointer)
        return depth - 1;

    const uint32_t live = shadow_find_live(shadow, leaving->stack_pointer);
    depth = live;
    if (frameless && depth < shadow->depth && items[depth + 1].function == leaving->function)
        depth++;
    while (depth > 0 && items[depth].function != leaving->function)
        depth--;
    /* A function that is not on the shadow stack was entered on another stack. */
    *running = depth > 0 ? depth : live;
    return depth > 0 ? depth - 1 : live;
}

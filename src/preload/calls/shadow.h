/*
 * The shadow stack: the instrumented functions that a thread is in. longjmp, and exceptions in code
 * from clang, skip the exit hooks. So each hook first compares stack pointers to find which entries
 * are gone.
 *
 * Inlined functions call the hooks too. The real function that one is inlined into is its *host*.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One call of an instrumented function, as its hook sees it. */
typedef struct {
    uintptr_t function;
    uintptr_t return_address; /* the function's; an inlined one gives its host's */
    uintptr_t hook_site;      /* the hook's own return address */
    uintptr_t stack_pointer;  /* an inlined function keeps its host's */
    uint32_t node;
    bool inlined;
} Activation;

#define SHADOW_MAX_GROWTHS 20

typedef struct {
    Activation *items; /* the first stands for the thread, and is never left */
    uint32_t depth;    /* the index of the innermost */
    uint32_t growths;
    uint32_t capacity;
    bool jumped; /* there has been a longjmp since the last hook */
    /* A hook that a signal handler has interrupted may still be using an older copy. */
    Activation *copies[SHADOW_MAX_GROWTHS];
} ShadowStack;

/* Allocates the items, or doubles their capacity. */
bool shadow_grow(ShadowStack *shadow);
void shadow_free(ShadowStack *shadow);

/* The index of the entering function's caller. It may mark the function as inlined. */
uint32_t shadow_find_caller(const ShadowStack *shadow, Activation *entering);
/* The index of the innermost entry that is still live at that stack pointer. */
uint32_t shadow_find_live(const ShadowStack *shadow, uintptr_t stack_pointer);
/* The depth after the function returns. `running` gets the entry that ran until now. */
uint32_t shadow_find_exit(const ShadowStack *shadow, const Activation *leaving, uint32_t *running);

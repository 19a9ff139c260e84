/*
 * A thread's stack of the instrumented functions that it is in. longjmp, and clang's code for
 * exceptions, leave functions without a word, so each hook first works out which have gone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a hook knows of its caller. */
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
} Shadow;

/* Makes the first items, or twice as many. */
bool shadow_grow(Shadow *shadow);
void shadow_free(Shadow *shadow);

/* The index of the entering function's caller. It may mark the function as inlined. */
uint32_t shadow_find_caller(const Shadow *shadow, Activation *entering);
/* The index of the innermost that is alive at that stack pointer. */
uint32_t shadow_find_survivor(const Shadow *shadow, uintptr_t stack_pointer);
/* The depth once the function has returned. `running` gets the index of who ran until now. */
uint32_t shadow_find_exit(const Shadow *shadow, const Activation *leaving, uint32_t *running);

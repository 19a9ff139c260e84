/*
 * Reaches libraries that bypass LD_PRELOAD. One that is opened with RTLD_DEEPBIND or dlmopen()
 * looks in its own dependencies first. So the symbol tables of libc and the C++ runtime are patched
 * in the process's memory to point at our wrappers. Each wrapper calls the function that it
 * replaced, so the library keeps the allocator that it would have had.
 */
#pragma once

#include <stddef.h>

/* Each loaded copy of a function takes a slot. glibc has at most 16 namespaces. */
#define REDIRECT_SLOTS 16

/* The wrapped functions take at most three arguments, in registers, so one type fits them all. */
typedef void *(*AnyFunction)(size_t first, size_t second, size_t third);

typedef struct {
    const char *name;
    AnyFunction wrappers[REDIRECT_SLOTS];
    AnyFunction real[REDIRECT_SLOTS];
} Redirect;

/* clang-format off */
#define REDIRECT_EACH_SLOT(X, name, call) \
    X(0, name, call) X(1, name, call) X(2, name, call) X(3, name, call) \
    X(4, name, call) X(5, name, call) X(6, name, call) X(7, name, call) \
    X(8, name, call) X(9, name, call) X(10, name, call) X(11, name, call) \
    X(12, name, call) X(13, name, call) X(14, name, call) X(15, name, call)

#define REDIRECT_WRAPPER(slot, name, call) \
    static void *wrapper_##name##_##slot(size_t first, size_t second, size_t third) \
    { \
        return call(&redirect_##name.real[slot], first, second, third); \
    }

#define REDIRECT_ADDRESS(slot, name, call) wrapper_##name##_##slot,

/*
 * Redirects the function `name` to `call`, which gets the address of a pointer to the real one and
 * then the three arguments. The linker gathers a list of these in one section.
 */
#define REDIRECT(name, call) \
    static Redirect redirect_##name; \
    REDIRECT_EACH_SLOT(REDIRECT_WRAPPER, name, call) \
    static Redirect redirect_##name = {#name, {REDIRECT_EACH_SLOT(REDIRECT_ADDRESS, name, call)}}; \
    __attribute__((used, section("redirects"))) \
    static Redirect *const listed_##name = &redirect_##name;
/* clang-format on */

/* Patches the loaded libraries. Call it once, after the last dlsym() of a wrapped function. */
void redirect_start(void);
/*
 * Call it in each calloc(). The loader calls that for a new library's version table, which comes
 * after it has mapped the library and before it binds any symbol to it.
 */
void redirect_note_calloc(void *caller);

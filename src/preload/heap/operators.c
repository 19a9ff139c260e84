/* Wrappers for C++'s new and delete, which jemalloc and tcmalloc serve without malloc. They hold
 * nothing while the real operator runs, so std::bad_alloc may pass through them. */
#include "hooks.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "../redirect.h"

/* Mangled name, whether it is aligned, and whether it throws. */
#define NEW_OPERATORS(X)                               \
    X(_Znwm, false, true)                              \
    X(_Znam, false, true)                              \
    X(_ZnwmRKSt9nothrow_t, false, false)               \
    X(_ZnamRKSt9nothrow_t, false, false)               \
    X(_ZnwmSt11align_val_t, true, true)                \
    X(_ZnamSt11align_val_t, true, true)                \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true, false) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true, false)

#define DELETE_OPERATORS(X)                \
    X(_ZdlPv)                              \
    X(_ZdaPv)                              \
    X(_ZdlPvm)                             \
    X(_ZdaPvm)                             \
    X(_ZdlPvRKSt9nothrow_t)                \
    X(_ZdaPvRKSt9nothrow_t)                \
    X(_ZdlPvSt11align_val_t)               \
    X(_ZdaPvSt11align_val_t)               \
    X(_ZdlPvmSt11align_val_t)              \
    X(_ZdaPvmSt11align_val_t)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define NEW_FIELD(name, aligned, throws) AnyFunction name;
#define DELETE_FIELD(name) AnyFunction name;

/* NULL in a program that starts without a C++ runtime, though it may load one later. */
static struct {
    NEW_OPERATORS(NEW_FIELD)
    DELETE_OPERATORS(DELETE_FIELD)
} next;

#define FIND_NEW(name, aligned, throws) next.name = (AnyFunction)dlsym(RTLD_NEXT, #name);
#define FIND_DELETE(name) next.name = (AnyFunction)dlsym(RTLD_NEXT, #name);

void operators_set_up(void)
{
    if (dlsym(RTLD_NEXT, "_Znwm") != NULL) {
        NEW_OPERATORS(FIND_NEW)
        DELETE_OPERATORS(FIND_DELETE)
    }
    /* The first call hides our failed lookup from the program, and the second frees its text. */
    dlerror();
    dlerror();
}

/* The operator that a library loaded by a C program would have had without this one. */
static AnyFunction find_local_operator(const char *name, void *caller)
{
    struct dl_find_object object;
    const char *const libraries[] = {
        "libstdc++.so.6",
        "libc++.so.1",
        _dl_find_object(caller, &object) == 0 ? object.dlfo_link_map->l_name : "",
    };
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        void *handle =
            libraries[i][0] != '\0' ? dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
        void *found = handle != NULL ? dlsym(handle, name) : NULL;
        if (found != NULL)
            return (AnyFunction)found;
    }
    return NULL;
}

typedef struct {
    const char *name;
    bool aligned;
    bool throws;
} NewForm;

/* Uses malloc. Only a failure needs the real operator, for the new-handler and the exception. */
static void *new_without_runtime(NewForm form, void *caller, size_t size_bytes, size_t second,
                                 size_t third)
{
    const size_t asked_bytes = size_bytes > 0 ? size_bytes : 1;
    void *block = form.aligned ? aligned_alloc(second, asked_bytes) : malloc(asked_bytes);
    if (block != NULL)
        return block;
    const AnyFunction real = find_local_operator(form.name, caller);
    if (real == NULL && form.throws)
        abort();
    return real != NULL ? real(size_bytes, second, third) : NULL;
}

static inline __attribute__((always_inline)) void *
pass_new(const AnyFunction *real, NewForm form, size_t size_bytes, size_t second, size_t third)
{
    /* new[] calls new, and the outer one has the caller. */
    const bool outermost = !hook_state.in_new && hooks_enter();
    if (outermost) {
        hook_state.in_new = true;
        hook_state.new_frame = current_frame();
        hook_state.new_bytes = size_bytes;
        hooks_leave();
    }
    void *block = *real != NULL ? (*real)(size_bytes, second, third)
                                : new_without_runtime(form, __builtin_return_address(0), size_bytes,
                                                      second, third);
    if (outermost && hook_state.in_new && hooks_enter()) {
        hook_state.in_new = false;
        if (block != NULL)
            log_allocation(&hook_state.new_frame, block, size_bytes);
        hooks_leave();
    }
    return block;
}

static void *pass_delete(const AnyFunction *real, size_t first, size_t second, size_t third)
{
    void *block = (void *)first;
    const void *outer = hook_state.deleting;
    if (block != NULL && block != outer && hooks_enter()) {
        log_free(log_reserve(), block);
        hooks_leave();
    }
    hook_state.deleting = block;
    if (*real != NULL)
        (*real)(first, second, third);
    else
        free(block);
    hook_state.deleting = outer;
    return NULL;
}

#define DEFINE_NEW(name, aligned, throws)                                                    \
    static inline __attribute__((always_inline)) void *pass_##name(                          \
        const AnyFunction *real, size_t size_bytes, size_t second, size_t third)             \
    {                                                                                        \
        return pass_new(real, (NewForm){#name, aligned, throws}, size_bytes, second, third); \
    }                                                                                        \
    EXPORTED void *name(size_t size_bytes, size_t second, size_t third);                     \
    void *name(size_t size_bytes, size_t second, size_t third)                               \
    {                                                                                        \
        return pass_##name(&next.name, size_bytes, second, third);                           \
    }                                                                                        \
    REDIRECT(name, pass_##name)

#define DEFINE_DELETE(name)                                        \
    EXPORTED void name(size_t block, size_t second, size_t third); \
    void name(size_t block, size_t second, size_t third)           \
    {                                                              \
        pass_delete(&next.name, block, second, third);             \
    }                                                              \
    REDIRECT(name, pass_delete)

NEW_OPERATORS(DEFINE_NEW)
DELETE_OPERATORS(DEFINE_DELETE)

/* Stand-ins for the ways out of a function that bypass its exit hook. */
#include <dlfcn.h>

#include "../link.h"
#include "hooks.h"

typedef void (*Jump)(void *target, int value);

/* Each is looked up at the start, because a signal handler may be the first to jump. */
#define JUMP(name)                                                         \
    static Jump next_of_##name;                                            \
    __attribute__((constructor)) static void find_##name(void)             \
    {                                                                      \
        *(void **)&next_of_##name = dlsym(RTLD_NEXT, #name);               \
    }                                                                      \
    EXPORTED void stand_in_##name(void *target, int value) __asm__(#name); \
    void stand_in_##name(void *target, int value)                          \
    {                                                                      \
        if (next_of_##name == NULL)                                        \
            find_##name();                                                 \
        hooks_note_jump();                                                 \
        next_of_##name(target, value);                                     \
    }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)

#define BEGIN_CATCH "__cxa_begin_catch"

/* A plugin may have brought a C++ runtime that only it can see. */
static void *find_private_catch(const void *catcher)
{
    Dl_info file;
    void *handle =
        dladdr(catcher, &file) != 0 ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (handle == NULL)
        return NULL;
    void *found = dlsym(handle, BEGIN_CATCH);
    dlclose(handle);
    return found;
}

EXPORTED void *stand_in_begin_catch(void *exception) __asm__(BEGIN_CATCH);

void *stand_in_begin_catch(void *exception)
{
    static void *_Atomic known;
    hooks_note_catch((uintptr_t)__builtin_dwarf_cfa());
    if (known == NULL)
        known = dlsym(RTLD_NEXT, BEGIN_CATCH);
    void *(*next)(void *);
    *(void **)&next = known != NULL ? known : find_private_catch(__builtin_return_address(0));
    return next(exception);
}

/* Wraps longjmp and C++ catch, which can leave a function without calling its exit hook. */
#include <dlfcn.h>

#include "../connection.h"
#include "../redirect.h"
#include "hooks.h"

#define JUMPS(X) X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)

static void *pass_jump(const AnyFunction *real, size_t target, size_t value, size_t unused)
{
    if (*real == NULL)
        jumps_set_up();
    hooks_note_jump();
    return (*real)(target, value, unused);
}

#define DEFINE_JUMP(name)                                                     \
    static AnyFunction next_of_##name;                                        \
    EXPORTED void wrapper_##name(size_t target, size_t value) __asm__(#name); \
    void wrapper_##name(size_t target, size_t value)                          \
    {                                                                         \
        pass_jump(&next_of_##name, target, value, 0);                         \
    }                                                                         \
    REDIRECT(name, pass_jump)

JUMPS(DEFINE_JUMP)

#define FIND_JUMP(name) next_of_##name = (AnyFunction)dlsym(RTLD_NEXT, #name);

/* They are looked up at the start, because a signal handler may be the first to jump. */
void jumps_set_up(void)
{
    JUMPS(FIND_JUMP)
}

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

EXPORTED void *wrapper_begin_catch(void *exception) __asm__(BEGIN_CATCH);

void *wrapper_begin_catch(void *exception)
{
    static void *_Atomic known;
    hooks_note_catch((uintptr_t)__builtin_dwarf_cfa());
    if (known == NULL)
        known = dlsym(RTLD_NEXT, BEGIN_CATCH);
    void *(*next)(void *);
    *(void **)&next = known != NULL ? known : find_private_catch(__builtin_return_address(0));
    return next(exception);
}

#define PASS_CATCH(real, exception, second, third) \
    (hooks_note_catch((uintptr_t)__builtin_dwarf_cfa()), (*(real))(exception, second, third))

REDIRECT(__cxa_begin_catch, PASS_CATCH)

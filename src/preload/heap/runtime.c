#include "runtime.h"

#include <dlfcn.h>
#include <string.h>
#include <unwind.h>

#include "../exports.h"
#include "walk.h"

/* A function up to this size may be a wrapper that ends in a jump, and so is in no stack. */
#define MAX_WRAPPER_BYTES 128

/* Functions of libc that allocate, but give their caller nothing to free. */
/* clang-format off */
static const char *const CACHING_FUNCTIONS[] = {
    "_IO_file_doallocate", "_IO_wfile_doallocate", "__cxa_atexit", "dlopen", "dlsym", "dlerror",
    "setlocale", "mbrtowc", "mbstowcs", "mbsrtowcs", "mbtowc", "wcrtomb", "wcstombs", "wctomb",
    "btowc", "dcgettext", "bindtextdomain", "bind_textdomain_codeset", "textdomain", "strerror_l",
    "tzset", "localtime_r", "mktime", "__nss_database_get", "getgrouplist",
    "getpwnam", "getpwnam_r", "getpwuid", "getpwuid_r", "getpwent",
    "getgrnam", "getgrnam_r", "getgrgid", "getgrgid_r", "getgrent",
    "gethostbyname", "gethostbyname_r", "getservbyname", "getservbyname_r",
    "setenv", "putenv", "__resolv_context_get", "__resolv_context_get_preinit",
};
/* clang-format on */

static bool has_jump_to(const uint8_t *code, size_t size_bytes, uintptr_t target)
{
#ifdef __x86_64__
    for (size_t at = 0; at + 5 <= size_bytes; at++) {
        int32_t distance;
        memcpy(&distance, code + at + 1, sizeof distance);
        if (code[at] == 0xe9 /* jmp rel32 */ && (uintptr_t)(code + at + 5 + distance) == target)
            return true;
    }
#else
    for (size_t at = 0; at + 4 <= size_bytes; at += 4) {
        const uint32_t words = (uint32_t)((target - (uintptr_t)(code + at)) >> 2) & 0x3ffffff;
        if (*(const uint32_t *)(code + at) == (0x14000000 /* b */ | words))
            return true;
    }
#endif
    return false;
}

static bool is_in_caching_function(const struct link_map *libc, uint64_t address)
{
    const uintptr_t start = (uintptr_t)_Unwind_FindEnclosingFunction((void *)address);
    for (size_t i = 0; i < sizeof CACHING_FUNCTIONS / sizeof *CACHING_FUNCTIONS; i++) {
        const Elf64_Sym *symbol = exports_find_function(libc, CACHING_FUNCTIONS[i]);
        if (symbol == NULL)
            continue;
        const uintptr_t function = libc->l_addr + symbol->st_value;
        if (address - function < symbol->st_size ||
            (symbol->st_size <= MAX_WRAPPER_BYTES &&
             has_jump_to((const uint8_t *)function, symbol->st_size, start)))
            return true;
    }
    return false;
}

static const struct link_map *library_at(uint64_t address)
{
    struct dl_find_object object;
    return _dl_find_object((void *)address, &object) == 0 ? object.dlfo_link_map : NULL;
}

bool runtime_owns_block(const uint64_t callers[RUNTIME_MAX_CALLERS])
{
    if (walk_in_loader(callers[0]))
        return true;
    const struct link_map *library = library_at(callers[0]);
    if (library == NULL)
        return false;
    /* Its constructor sets memory aside for exceptions. */
    if (strstr(library->l_name, "/libstdc++.so") != NULL)
        return walk_in_loader(callers[1]);
    size_t i = 0;
    if (strstr(library->l_name, "/libc.so") != NULL)
        for (; i < RUNTIME_MAX_CALLERS && library_at(callers[i]) == library; i++)
            if (is_in_caching_function(library, callers[i]))
                return true;
    /* An NSS module answers in its caller's buffer, so what it allocates is its own. */
    const struct link_map *user = i < RUNTIME_MAX_CALLERS ? library_at(callers[i]) : NULL;
    return user != NULL && strstr(user->l_name, "/libnss_") != NULL;
}

#include "redirect.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "exports.h"

extern Redirect *const first_redirect[] __asm__("__start_redirects")
    __attribute__((visibility("hidden")));
extern Redirect *const end_of_redirects[] __asm__("__stop_redirects")
    __attribute__((visibility("hidden")));

/* The loader's list of namespaces, each with its list of libraries. */
static const struct r_debug_extended *_Atomic namespaces;

static const struct r_debug_extended *next_namespace(const struct r_debug_extended *space)
{
    return space->base.r_version >= 2 ? space->r_next : NULL;
}

static bool is_runtime(const struct link_map *library)
{
    static const char *const names[] = {"libc.so", "libstdc++.so", "libc++.so", "libc++abi.so"};
    const char *slash = strrchr(library->l_name, '/');
    const char *name = slash != NULL ? slash + 1 : library->l_name;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strncmp(name, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

/* How the segment that holds `address` is mapped, or 0. These libraries start at their base. */
static int find_protection(const struct link_map *library, uintptr_t address)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)library->l_addr;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(library->l_addr + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD &&
            address - library->l_addr - segments[i].p_vaddr < segments[i].p_memsz)
            return PROT_READ | ((segments[i].p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                   ((segments[i].p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    return 0;
}

/* Where a security policy forbids the write, the symbol stays as it is. */
static void set_address(const struct link_map *library, Elf64_Sym *symbol, AnyFunction function)
{
    const uintptr_t field = (uintptr_t)&symbol->st_value;
    const uintptr_t page_bytes = getauxval(AT_PAGESZ);
    const uintptr_t page = field - field % page_bytes;
    const long protection = find_protection(library, field);
    if (protection == 0 || syscall(SYS_mprotect, page, page_bytes, protection | PROT_WRITE) != 0)
        return;
    __atomic_store_n(&symbol->st_value, (uintptr_t)function - library->l_addr, __ATOMIC_RELEASE);
    syscall(SYS_mprotect, page, page_bytes, protection);
}

/* Returns a bit for each slot that a loaded library uses. Slots outside `taken` are given to
 * libraries that have none yet, so an unloaded library's slot is reused. */
static uint32_t assign_slots(Redirect *redirect, uint32_t taken)
{
    uint32_t used = 0;
    for (const struct r_debug_extended *space = namespaces; space; space = next_namespace(space)) {
        for (const struct link_map *library = space->base.r_map; library;
             library = library->l_next) {
            Elf64_Sym *symbol =
                is_runtime(library) ? exports_find_function(library, redirect->name) : NULL;
            if (symbol == NULL)
                continue;
            const AnyFunction function = (AnyFunction)(library->l_addr + symbol->st_value);
            int slot = 0;
            while (slot < REDIRECT_SLOTS && redirect->wrappers[slot] != function)
                slot++;
            if (slot == REDIRECT_SLOTS &&
                (slot = __builtin_ctz(~(taken | used))) < REDIRECT_SLOTS) {
                redirect->real[slot] = function;
                set_address(library, symbol, redirect->wrappers[slot]);
            }
            used |= slot < REDIRECT_SLOTS ? 1U << slot : 0;
        }
    }
    return used;
}

/* Run through dl_iterate_phdr() only because that holds the loader's lock on the library lists. */
static int redirect_all(struct dl_phdr_info *library, size_t size_bytes, void *user)
{
    (void)library, (void)size_bytes, (void)user;
    const int errnum = errno;
    const uint32_t all_slots = (1U << REDIRECT_SLOTS) - 1;
    for (Redirect *const *redirect = first_redirect; redirect != end_of_redirects; redirect++)
        assign_slots(*redirect, assign_slots(*redirect, all_slots));
    errno = errnum;
    return 1;
}

void redirect_start(void)
{
    /* Looked up rather than linked: an executable may hold a copy with only the first namespace. */
    namespaces = dlsym(RTLD_NEXT, "_r_debug");
    dl_iterate_phdr(redirect_all, NULL);
}

void redirect_note_calloc(void *caller)
{
    const struct r_debug_extended *space = namespaces;
    while (space != NULL && space->base.r_state != RT_ADD)
        space = next_namespace(space);
    struct dl_find_object object;
    if (space != NULL && _dl_find_object(caller, &object) == 0 &&
        object.dlfo_link_map->l_addr == space->base.r_ldbase)
        dl_iterate_phdr(redirect_all, NULL);
}

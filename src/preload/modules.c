/* Describes loaded files in the shared memory, so that addresses outlast the process. */
#include "connection.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    const Elf64_Phdr *headers;
    size_t count;
} Segments;

static Segments find_segments(const struct dl_find_object *object)
{
    if (object->dlfo_link_map->l_name[0] == '\0')
        return (Segments){(const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
    const Elf64_Ehdr *header = object->dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > getauxval(AT_PAGESZ))
        return (Segments){0};
    return (Segments){(const Elf64_Phdr *)((uintptr_t)header + header->e_phoff), header->e_phnum};
}

static void read_build_id(SharedModule *module, const Elf64_Phdr *segment, uint64_t bias)
{
    const uint64_t align = segment->p_align == 8 ? 8 : 4;
    const uint64_t end = bias + segment->p_vaddr + segment->p_filesz;
    for (uint64_t at = bias + segment->p_vaddr; at + sizeof(Elf64_Nhdr) <= end;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
        const uint64_t contents = roundup(at + sizeof *note + note->n_namesz, align);
        at = roundup(contents + note->n_descsz, align);
        if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0 &&
            note->n_descsz <= sizeof module->build_id) {
            module->build_id_bytes = note->n_descsz;
            memcpy(module->build_id, (const void *)contents, note->n_descsz);
        }
    }
}

/* snprintf() may call malloc. */
static char *put_hex(char *out, uint64_t value)
{
    for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[value >> shift & 15];
    return out;
}

/* Prefers the kernel's path, which is absolute and matches the one in sampled profiles. */
static void read_path(SharedModule *module, const char *loader_name)
{
    char map_file[64] = {0};
    char *at = put_hex(stpcpy(map_file, "/proc/self/map_files/"), module->start);
    put_hex(stpcpy(at, "-"), module->start + module->size_bytes);
    const size_t room = sizeof module->path - 1;
    if (syscall(SYS_readlinkat, AT_FDCWD, map_file, module->path, room) > 0)
        return;
    const char *name = loader_name[0] != '\0' ? loader_name : (const char *)getauxval(AT_EXECFN);
    memcpy(module->path, name, strnlen(name, room));
}

static bool describe(SharedModule *module, const struct dl_find_object *object)
{
    const Segments segments = find_segments(object);
    const uint64_t bias = object->dlfo_link_map->l_addr;
    const uint64_t page_bytes = getauxval(AT_PAGESZ);
    memset(module, 0, sizeof *module);
    for (size_t i = 0; i < segments.count; i++) {
        const Elf64_Phdr *segment = &segments.headers[i];
        if (segment->p_type == PT_NOTE)
            read_build_id(module, segment, bias);
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_X) == 0 || module->size_bytes > 0)
            continue;
        const uint64_t slack_bytes = segment->p_vaddr % page_bytes;
        module->start = bias + segment->p_vaddr - slack_bytes;
        module->size_bytes = roundup(segment->p_filesz + slack_bytes, page_bytes);
        module->file_offset = segment->p_offset - slack_bytes;
    }
    if (module->size_bytes == 0)
        return false;
    read_path(module, object->dlfo_link_map->l_name);
    struct stat status;
    if (module->build_id_bytes == 0 &&
        syscall(SYS_newfstatat, AT_FDCWD, module->path, &status, 0) == 0) {
        module->device = status.st_dev;
        module->inode = status.st_ino;
    }
    return true;
}

/* The index plus one, or 0. Two threads may add the same file, which does no harm. */
static uint64_t add_module(SharedHeader *shared, const struct dl_find_object *object)
{
    SharedModule module;
    if (!describe(&module, object))
        return 0;
    const uint32_t count = MIN(atomic_load(&shared->module_count), SHARED_MAX_MODULES);
    for (uint32_t i = 0; i < count; i++)
        if (memcmp(&shared->modules[i], &module, sizeof module) == 0)
            return i + 1;
    const uint32_t index =
        count < SHARED_MAX_MODULES ? atomic_fetch_add(&shared->module_count, 1) : count;
    if (index >= SHARED_MAX_MODULES)
        return 0;
    shared->modules[index] = module;
    return index + 1;
}

uint64_t modules_encode_address(Connection *connection, uint64_t address)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return address & CODE_ADDRESS_MASK;
    /* The cache holds the code of each file's first byte. */
    const uint64_t start = (uintptr_t)object.dlfo_map_start & CODE_ADDRESS_MASK;
    _Atomic uint64_t *cached =
        &connection
             ->module_cache[(start * UINT64_C(0x9e3779b97f4a7c15) >> 40) % MODULE_CACHE_SLOTS];
    uint64_t code = atomic_load(cached);
    if ((code & CODE_ADDRESS_MASK) != start) {
        const int errnum = errno;
        code = start | add_module(atomic_load(&connection->shared), &object) << CODE_MODULE_SHIFT;
        atomic_store(cached, code);
        errno = errnum;
    }
    return (code & ~CODE_ADDRESS_MASK) | (address & CODE_ADDRESS_MASK);
}

void modules_forget(Connection *connection)
{
    for (size_t i = 0; i < MODULE_CACHE_SLOTS; i++)
        if (atomic_load_explicit(&connection->module_cache[i], memory_order_relaxed) != 0)
            atomic_store(&connection->module_cache[i], 0);
}

#include "exports.h"

#include <stdint.h>
#include <string.h>

static void *find_table(const struct link_map *library, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = library->l_ld; entry != NULL && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) {
            /* The loader has added the base already, unless the section is read-only. */
            const uintptr_t address = entry->d_un.d_ptr;
            return (void *)(address < library->l_addr ? library->l_addr + address : address);
        }
    return NULL;
}

Elf64_Sym *exports_find_function(const struct link_map *library, const char *name)
{
    const uint32_t *header = find_table(library, DT_GNU_HASH);
    Elf64_Sym *symbols = find_table(library, DT_SYMTAB);
    const char *strings = find_table(library, DT_STRTAB);
    if (header == NULL || symbols == NULL || strings == NULL || header[0] == 0)
        return NULL;
    const uint32_t bucket_count = header[0];
    const uint32_t first_hashed = header[1];
    const uint32_t *buckets = header + 4 + header[2] * (sizeof(Elf64_Addr) / sizeof(uint32_t));
    const uint32_t *chains = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *at = name; *at != '\0'; at++)
        hash = hash * 33 + (uint8_t)*at;
    for (uint32_t i = buckets[hash % bucket_count]; i != 0; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx != SHN_UNDEF &&
            strcmp(strings + symbols[i].st_name, name) == 0)
            return &symbols[i];
        if ((chains[i - first_hashed] & 1) != 0)
            break;
    }
    return NULL;
}

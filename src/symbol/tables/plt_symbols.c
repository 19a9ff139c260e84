/*
 * Linkers lay out the PLT in many ways, but every stub jumps through a slot of the GOT, and that
 * slot's relocation says where to. So stubs are found by decoding the jump.
 */
#include <string.h>

#include "drilltop/base/cursor.h"
#include "drilltop/base/idmap.h"
#include "elf_symbols.h"

#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define X86_MOV_TO_R11D "\x41\xbb"
#define X86_BND "\xf2"
#define X86_JMP_RIP_RELATIVE "\xff\x25"
#define ARM64_BTI_C "\x5f\x24\x03\xd5"

#define MAX_NAME_BYTES 4096
#define RELOCATIONS_PER_READ 512

typedef struct {
    uint64_t start;
    uint64_t limit_bytes; /* to the end of its section */
} Stub;

typedef struct {
    const ElfFile *file;
    SymbolTable *table;
    const SymbolTable *functions;
    bool is_arm64;
    GArray *stubs;
    IdMap by_slot; /* to an index into `stubs`, plus one */
} Plt;

static bool skip(Cursor *code, const char *bytes)
{
    const size_t size_bytes = strlen(bytes);
    return cursor_left(code) >= size_bytes && memcmp(code->at, bytes, size_bytes) == 0 &&
           cursor_take(code, size_bytes) != NULL;
}

/* These return the slot of a stub that starts at `address`, or 0. */
static uint64_t decode_x86_64(Cursor *code, uint64_t address)
{
    const uint8_t *start = code->at;
    skip(code, X86_ENDBR64);
    if (skip(code, X86_MOV_TO_R11D))
        cursor_u32(code);
    skip(code, X86_BND);
    if (!skip(code, X86_JMP_RIP_RELATIVE))
        return 0;
    const int64_t displacement = (int32_t)cursor_u32(code);
    return address + (uint64_t)(code->at - start) + (uint64_t)displacement;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t decode_arm64(Cursor *code, uint64_t address)
{
    if (skip(code, ARM64_BTI_C))
        address += 4;
    const uint32_t adrp = cursor_u32(code);
    const uint32_t ldr = cursor_u32(code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    const uint64_t sign = 1 << 20;
    const uint64_t pages = ((((adrp >> 5) & 0x7ffff) << 2 | ((adrp >> 29) & 3)) ^ sign) - sign;
    return ((address >> 12) + pages) * 4096 + ((ldr >> 10) & 0xfff) * 8;
}

static void add_stub(const Plt *plt, const Stub *stub, const char *name)
{
    symbol_table_add(plt->table, &(Symbol){.name = name,
                                           .start = stub->start,
                                           .size_bytes = stub->limit_bytes,
                                           .open_ended = true,
                                           .local = name[0] == '.'});
}

static void find_stubs(Plt *plt, const char *section_name)
{
    Elf_Scn *section = elf_file_section(plt->file, section_name);
    const Elf_Data *data = elf_section_read(section);
    GElf_Shdr header;
    if (data == NULL || gelf_getshdr(section, &header) == NULL)
        return;
    /* The code that binds a symbol on its first call belongs to no one stub. */
    add_stub(plt, &(Stub){header.sh_addr, data->d_size}, section_name);

    const size_t step_bytes = plt->is_arm64 ? 4 : 8;
    for (size_t offset = 0; offset < data->d_size; offset += step_bytes) {
        const Stub stub = {header.sh_addr + offset, data->d_size - offset};
        Cursor code = cursor_over((const char *)data->d_buf + offset, stub.limit_bytes);
        const uint64_t slot = (plt->is_arm64 ? decode_arm64 : decode_x86_64)(&code, stub.start);
        if (slot == 0 || code.failed)
            continue;
        g_array_append_val(plt->stubs, stub);
        idmap_intern(&plt->by_slot, slot, 0, plt->stubs->len);
        offset += (stub.limit_bytes - cursor_left(&code) - 1) / step_bytes * step_bytes;
    }
}

/* For the caller to free. Only the one symbol is read, since a library may export millions. */
static char *target_name(const Plt *plt, const GElf_Shdr *relocations, uint64_t info,
                         uint64_t addend)
{
    if (GELF_R_TYPE(info) == (plt->is_arm64 ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE)) {
        Symbol resolver;
        return symbol_table_find(plt->functions, addend, &resolver) ? g_strdup(resolver.name)
                                                                    : NULL;
    }
    GElf_Shdr symbols;
    GElf_Shdr names;
    Elf64_Sym symbol;
    const uint64_t offset = GELF_R_SYM(info) * sizeof symbol;
    if (gelf_getshdr(elf_getscn(plt->file->elf, relocations->sh_link), &symbols) == NULL ||
        gelf_getshdr(elf_getscn(plt->file->elf, symbols.sh_link), &names) == NULL ||
        offset >= symbols.sh_size ||
        !file_read_at(plt->file->fd, &symbol, sizeof symbol, symbols.sh_offset + offset) ||
        symbol.st_name >= names.sh_size)
        return NULL;
    char name[MAX_NAME_BYTES];
    const size_t size_bytes = MIN(sizeof name, names.sh_size - symbol.st_name);
    return file_read_at(plt->file->fd, name, size_bytes, names.sh_offset + symbol.st_name)
               ? g_strndup(name, size_bytes)
               : NULL;
}

/* Large programs have tens of megabytes of relocations, so they pass through a small buffer. */
static void name_stubs(const Plt *plt, const char *section_name)
{
    GElf_Shdr header;
    if (gelf_getshdr(elf_file_section(plt->file, section_name), &header) == NULL ||
        header.sh_size > ELF_SECTION_MAX_BYTES)
        return;
    uint8_t buffer[RELOCATIONS_PER_READ * sizeof(Elf64_Rela)];
    for (uint64_t done = 0; done < header.sh_size; done += sizeof buffer) {
        const size_t size_bytes = MIN(sizeof buffer, header.sh_size - done);
        if (!file_read_at(plt->file->fd, buffer, size_bytes, header.sh_offset + done))
            return;
        for (Cursor cursor = cursor_over(buffer, size_bytes); cursor_left(&cursor) > 0;) {
            const uint32_t id = idmap_find(&plt->by_slot, cursor_u64(&cursor), 0);
            const uint64_t info = cursor_u64(&cursor);
            const uint64_t addend = cursor_u64(&cursor);
            g_autofree char *target = id != 0 ? target_name(plt, &header, info, addend) : NULL;
            if (target == NULL || target[0] == '\0')
                continue;
            g_autofree char *name = g_strconcat(target, "@plt", NULL);
            add_stub(plt, &g_array_index(plt->stubs, Stub, id - 1), name);
        }
    }
}

void plt_symbols_add(SymbolTable *table, const ElfFile *file, const SymbolTable *functions)
{
    GElf_Ehdr header;
    if (gelf_getehdr(file->elf, &header) == NULL || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
        return;
    g_autoptr(GArray) stubs = g_array_new(false, false, sizeof(Stub));
    Plt plt = {file, table, functions, header.e_machine == EM_AARCH64, stubs, {0}};
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        find_stubs(&plt, sections[i]);
    /* A stub whose target stays unknown must not pass for the one before it. */
    for (uint32_t i = 0; i < stubs->len; i++)
        add_stub(&plt, &g_array_index(stubs, Stub, i), ".plt");
    if (stubs->len > 0) {
        name_stubs(&plt, ".rela.plt");
        name_stubs(&plt, ".rela.dyn");
    }
    idmap_clear(&plt.by_slot);
}

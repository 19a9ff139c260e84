#include "elf_symbols.h"

#include <lzma.h>
#include <string.h>

/* Large C++ and Rust programs have tens of megabytes of names, and few are ever sampled. */
#define COPIED_NAMES_MAX_BYTES (1 << 20)
#define MINI_MAX_BYTES (256 << 20)
#define XZ_MEMORY_BYTES (128 << 20)

static Elf_Scn *section_of_type(Elf *elf, uint32_t type)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    while ((section = elf_nextscn(elf, section)) != NULL) {
        if (gelf_getshdr(section, &header) != NULL && header.sh_type == type)
            break;
    }
    return section;
}

typedef struct {
    SymbolTable *table;
    Elf *elf;
    GElf_Shdr header;
    bool names_unread;
} Source;

/*
 * A symbol with no size, as hand-written assembly has, reaches to the next one. That holds only in
 * a .symtab: in .dynsym the next function may well be one that was stripped.
 */
static void add_symbol(const Source *source, const GElf_Sym *entry)
{
    const uint32_t type = GELF_ST_TYPE(entry->st_info);
    const bool has_size = entry->st_size > 0;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || entry->st_name == 0 ||
        entry->st_shndx == SHN_UNDEF || (!has_size && source->header.sh_type != SHT_SYMTAB))
        return;
    GElf_Shdr home;
    if (gelf_getshdr(elf_getscn(source->elf, entry->st_shndx), &home) == NULL ||
        (home.sh_flags & SHF_EXECINSTR) == 0 || entry->st_value - home.sh_addr >= home.sh_size)
        return;
    Symbol symbol = {.start = entry->st_value,
                     .size_bytes =
                         has_size ? entry->st_size : home.sh_addr + home.sh_size - entry->st_value,
                     .open_ended = !has_size,
                     .local = GELF_ST_BIND(entry->st_info) == STB_LOCAL};
    /* Mapping symbols, assemblers' labels and annobin's notes can be told only by their names. */
    const bool may_be_noise = type == STT_NOTYPE && !has_size && symbol.local;
    if (source->names_unread) {
        if (!may_be_noise)
            symbol_table_add_unread(source->table, &symbol, entry->st_name);
        return;
    }
    symbol.name = elf_strptr(source->elf, source->header.sh_link, entry->st_name);
    if (symbol.name != NULL && !(may_be_noise && strchr("$.", symbol.name[0]) != NULL))
        symbol_table_add(source->table, &symbol);
}

static void add_variable(const Source *source, const GElf_Sym *entry)
{
    if (GELF_ST_TYPE(entry->st_info) != STT_OBJECT || entry->st_size == 0 || entry->st_name == 0 ||
        entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return;
    Symbol symbol = {.start = entry->st_value,
                     .size_bytes = entry->st_size,
                     .local = GELF_ST_BIND(entry->st_info) == STB_LOCAL};
    if (source->names_unread)
        symbol_table_add_unread(source->table, &symbol, entry->st_name);
    else if ((symbol.name = elf_strptr(source->elf, source->header.sh_link, entry->st_name)) !=
             NULL)
        symbol_table_add(source->table, &symbol);
}

static bool add_section(SymbolTable *table, const ElfFile *file, uint32_t type, bool variables)
{
    Source source = {.table = table, .elf = file->elf};
    Elf_Scn *section = section_of_type(file->elf, type);
    Elf_Data *data = elf_section_read(section);
    GElf_Shdr names;
    if (data == NULL || gelf_getshdr(section, &source.header) == NULL ||
        gelf_getshdr(elf_getscn(file->elf, source.header.sh_link), &names) == NULL ||
        names.sh_size > ELF_SECTION_MAX_BYTES || (names.sh_flags & SHF_COMPRESSED) != 0)
        return false;
    source.names_unread = names.sh_size > COPIED_NAMES_MAX_BYTES &&
                          symbol_table_use_strings(table, file->fd, names.sh_offset);
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(data, i, &entry) != NULL; i++)
        (variables ? add_variable : add_symbol)(&source, &entry);
    return true;
}

bool elf_symbols_add(SymbolTable *table, const ElfFile *file)
{
    if (add_section(table, file, SHT_SYMTAB, false))
        return true;
    add_section(table, file, SHT_DYNSYM, false);
    return false;
}

bool elf_variables_add(SymbolTable *table, const ElfFile *file)
{
    return add_section(table, file, SHT_SYMTAB, true) || add_section(table, file, SHT_DYNSYM, true);
}

static GByteArray *decompress_xz(const Elf_Data *packed)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_BYTES, 0);
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    while (status == LZMA_OK && bytes->len < MINI_MAX_BYTES) {
        g_byte_array_set_size(bytes, bytes->len + (64 << 10));
        stream.next_out = bytes->data + stream.total_out;
        stream.avail_out = bytes->len - stream.total_out;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    g_byte_array_set_size(bytes, (uint32_t)stream.total_out);
    lzma_end(&stream);
    return status == LZMA_STREAM_END ? g_steal_pointer(&bytes) : NULL;
}

void elf_symbols_add_mini(SymbolTable *table, const ElfFile *file)
{
    const Elf_Data *packed = elf_section_read(elf_file_section(file, ".gnu_debugdata"));
    g_autoptr(GByteArray) bytes = packed != NULL ? decompress_xz(packed) : NULL;
    if (bytes == NULL)
        return;
    Elf *elf = elf_memory((char *)bytes->data, bytes->len);
    elf_symbols_add(table, &(ElfFile){elf, -1});
    elf_end(elf);
}

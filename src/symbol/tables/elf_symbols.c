#include "elf_symbols.h"

#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drilltop/base/memory_limit.h"

/* Large C++ and Rust programs have tens of megabytes of names, and few are ever sampled. */
#define COPIED_NAMES_MAX_BYTES (1 << 20)
#define MINI_MAX_BYTES (256 << 20)
#define MINI_MEMORY_DIVISOR 16
#define SYMBOLS_PER_READ 1024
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
    int fd;
    uint64_t names_offset;
    uint32_t file_id; /* of the latest STT_FILE entry, which that file's local symbols follow */
} SymbolReader;

/* GNU ld lists the symbols that it has made local itself after an entry without a name. */
static void begin_file(SymbolReader *reader, const GElf_Sym *entry)
{
    char name[NAME_MAX + 1] = "";
    const ssize_t got =
        pread(reader->fd, name, NAME_MAX, (off_t)(reader->names_offset + entry->st_name));
    reader->file_id = got > 0 && name[0] != '\0' ? symbol_table_add_file(reader->table, name) : 0;
}

/*
 * A symbol with no size, as hand-written assembly has, reaches to the next one. That holds only in
 * a .symtab: in .dynsym the next function may well be one that was stripped.
 */
static void add_symbol(SymbolReader *reader, const GElf_Sym *entry)
{
    const uint32_t type = GELF_ST_TYPE(entry->st_info);
    if (type == STT_FILE)
        begin_file(reader, entry);
    const bool has_size = entry->st_size > 0;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || entry->st_name == 0 ||
        entry->st_shndx == SHN_UNDEF || (!has_size && reader->header.sh_type != SHT_SYMTAB))
        return;
    GElf_Shdr home;
    if (gelf_getshdr(elf_getscn(reader->elf, entry->st_shndx), &home) == NULL ||
        (home.sh_flags & SHF_EXECINSTR) == 0 || entry->st_value - home.sh_addr >= home.sh_size)
        return;
    Symbol symbol = {.start = entry->st_value,
                     .size_bytes =
                         has_size ? entry->st_size : home.sh_addr + home.sh_size - entry->st_value,
                     .open_ended = !has_size,
                     .local = GELF_ST_BIND(entry->st_info) == STB_LOCAL};
    if (symbol.local && GELF_ST_VISIBILITY(entry->st_other) == STV_DEFAULT)
        symbol.file_id = reader->file_id;
    /* Mapping symbols, assemblers' labels and annobin's notes can be told only by their names. */
    const bool may_be_noise = type == STT_NOTYPE && !has_size && symbol.local;
    if (reader->names_unread) {
        if (!may_be_noise)
            symbol_table_add_unread(reader->table, &symbol, entry->st_name);
        return;
    }
    symbol.name = elf_strptr(reader->elf, reader->header.sh_link, entry->st_name);
    if (symbol.name != NULL && !(may_be_noise && strchr("$.", symbol.name[0]) != NULL))
        symbol_table_add(reader->table, &symbol);
}

static void add_variable(SymbolReader *reader, const GElf_Sym *entry)
{
    if (GELF_ST_TYPE(entry->st_info) != STT_OBJECT || entry->st_size == 0 || entry->st_name == 0 ||
        entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return;
    Symbol symbol = {.start = entry->st_value,
                     .size_bytes = entry->st_size,
                     .local = GELF_ST_BIND(entry->st_info) == STB_LOCAL};
    if (reader->names_unread)
        symbol_table_add_unread(reader->table, &symbol, entry->st_name);
    else if ((symbol.name = elf_strptr(reader->elf, reader->header.sh_link, entry->st_name)) !=
             NULL)
        symbol_table_add(reader->table, &symbol);
}

/* A large table passes through a small buffer. Both the file and this machine are little-endian. */
static void read_entries(SymbolReader *reader, void (*add)(SymbolReader *, const GElf_Sym *))
{
    const bool is_narrow = gelf_getclass(reader->elf) == ELFCLASS32;
    const size_t entry_bytes = is_narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    const uint64_t count = MIN(reader->header.sh_size, ELF_SECTION_MAX_BYTES) / entry_bytes;
    if (reader->header.sh_size > ELF_SECTION_MAX_BYTES)
        reader->table->incomplete = true;
    union {
        Elf32_Sym narrow[SYMBOLS_PER_READ];
        Elf64_Sym wide[SYMBOLS_PER_READ];
    } buffer;
    for (uint64_t first = 1; first < count; first += SYMBOLS_PER_READ) {
        const size_t read_count = MIN(SYMBOLS_PER_READ, count - first);
        if (!file_read_at(reader->fd, &buffer, read_count * entry_bytes,
                          reader->header.sh_offset + first * entry_bytes))
            return;
        for (size_t i = 0; i < read_count; i++) {
            const Elf32_Sym *narrow = &buffer.narrow[i];
            add(reader, !is_narrow
                            ? &buffer.wide[i]
                            : &(GElf_Sym){narrow->st_name, narrow->st_info, narrow->st_other,
                                          narrow->st_shndx, narrow->st_value, narrow->st_size});
        }
    }
}

static bool add_section(SymbolTable *table, const ElfFile *file, Image *image, uint32_t type,
                        bool variables)
{
    SymbolReader reader = {.table = table, .elf = file->elf, .fd = file->fd};
    GElf_Shdr names;
    if (gelf_getshdr(section_of_type(file->elf, type), &reader.header) == NULL ||
        gelf_getshdr(elf_getscn(file->elf, reader.header.sh_link), &names) == NULL ||
        ((names.sh_flags | reader.header.sh_flags) & SHF_COMPRESSED) != 0)
        return false;
    reader.names_offset = names.sh_offset;
    reader.names_unread = names.sh_size > COPIED_NAMES_MAX_BYTES && image != NULL &&
                          symbol_table_use_strings(table, image, names.sh_offset);
    if (reader.names_unread || names.sh_size <= ELF_SECTION_MAX_BYTES)
        read_entries(&reader, variables ? add_variable : add_symbol);
    else
        table->incomplete = true;
    return true;
}

bool elf_symbols_add(SymbolTable *table, const ElfFile *file, Image *image)
{
    if (add_section(table, file, image, SHT_SYMTAB, false))
        return true;
    add_section(table, file, image, SHT_DYNSYM, false);
    return false;
}

bool elf_variables_add(SymbolTable *table, const ElfFile *file, Image *image)
{
    return add_section(table, file, image, SHT_SYMTAB, true) ||
           add_section(table, file, image, SHT_DYNSYM, true);
}

/* Returns LZMA_STREAM_END when it is done, and LZMA_MEMLIMIT_ERROR when it is too large. */
static lzma_ret decompress_xz(const Elf_Data *packed, int fd)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_BYTES, 0);
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    uint8_t block[32 << 10];
    while (status == LZMA_OK) {
        stream.next_out = block;
        stream.avail_out = sizeof block;
        status = lzma_code(&stream, LZMA_FINISH);
        if (write(fd, block, sizeof block - stream.avail_out) < 0 ||
            stream.total_out > memory_share(MINI_MAX_BYTES, MINI_MEMORY_DIVISOR))
            status = LZMA_MEMLIMIT_ERROR;
    }
    lzma_end(&stream);
    return status;
}

void elf_symbols_add_mini(SymbolTable *table, const ElfFile *file)
{
    const Elf_Data *packed = elf_section_read(elf_file_section(file, ".gnu_debugdata"));
    const int fd = packed != NULL ? memfd_create("symbols", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return;
    const lzma_ret status = decompress_xz(packed, fd);
    g_autoptr(ElfFile) mini = elf_file_new(fd);
    if (status == LZMA_STREAM_END && mini != NULL)
        elf_symbols_add(table, mini, NULL);
    else if (status == LZMA_MEMLIMIT_ERROR)
        table->incomplete = true;
}

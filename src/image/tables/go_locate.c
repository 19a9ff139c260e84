/* The layouts are pcHeader and moduledata in Go's runtime/symtab.go. */
#include "go_locate.h"

#include "drilltop/base/cursor.h"

#define BLOCK_BYTES (48 << 10)
/* Positions in words: after the header's first eight bytes, and in the module's descriptor. */
#define HEADER_TEXT_WORD 2
#define MODULE_TEXT_WORD 22

/* Empty past the extent's end, and where the file is shorter than it claims. */
static Cursor read_block(const ElfFile *file, FileExtent extent, uint64_t from, uint8_t *block,
                         size_t size_bytes)
{
    size_bytes = from < extent.size_bytes ? MIN(size_bytes, extent.size_bytes - from) : 0;
    const bool done = file_read_at(file->fd, block, size_bytes, extent.offset + from);
    return cursor_over(block, done ? size_bytes : 0);
}

static bool starts_with_header(Cursor bytes, const ElfLayout *layout)
{
    const uint32_t magic = cursor_u32(&bytes);
    if ((magic != GO_MAGIC_1_18 && magic != GO_MAGIC_1_20) || cursor_u16(&bytes) != 0)
        return false;
    const uint8_t instruction_bytes = cursor_u8(&bytes);
    return instruction_bytes >= 1 && instruction_bytes <= 4 &&
           cursor_u8(&bytes) == layout->word_bytes;
}

/* Before Go 1.26, a system linker merges a position-independent program's table into other data. */
static FileExtent search_table(const ElfFile *file, const ElfLayout *layout)
{
    const FileExtent data = layout_section(file, ".data.rel.ro");
    g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
    for (uint64_t from = 0;; from += BLOCK_BYTES) {
        Cursor bytes = read_block(file, data, from, block, BLOCK_BYTES);
        if (cursor_left(&bytes) == 0)
            return (FileExtent){0};
        for (uint64_t at = from; cursor_left(&bytes) > 0; at += 4, cursor_u32(&bytes))
            if (starts_with_header(bytes, layout))
                return (FileExtent){data.address + at, data.offset + at, data.size_bytes - at};
    }
}

/* What the loader is told to store at an address, less the load address; or 0. */
static uint64_t find_relocation(const ElfFile *file, const ElfLayout *layout, uint64_t address)
{
    FileExtent relocations = layout_section(file, ".rela.dyn");
    if (relocations.size_bytes == 0)
        relocations = layout_section(file, ".rela");
    g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
    for (uint64_t from = 0;; from += BLOCK_BYTES) {
        Cursor entries = read_block(file, relocations, from, block, BLOCK_BYTES);
        if (cursor_left(&entries) == 0)
            return 0;
        while (cursor_left(&entries) > 0) {
            const uint64_t target = cursor_uint(&entries, layout->word_bytes);
            cursor_take(&entries, layout->word_bytes);
            const uint64_t addend = cursor_uint(&entries, layout->word_bytes);
            if (target == address)
                return addend;
        }
    }
}

/* Some linkers leave a pointer that the loader will fill in as zeros in the file. */
static uint64_t read_pointer(const ElfFile *file, const ElfLayout *layout, uint64_t address)
{
    uint8_t word[sizeof(uint64_t)];
    Cursor bytes =
        read_block(file, layout_extent_from(layout, address), 0, word, layout->word_bytes);
    const uint64_t pointer = cursor_uint(&bytes, layout->word_bytes);
    return pointer != 0 ? pointer : find_relocation(file, layout, address);
}

GoTableLocation go_locate(const ElfFile *file, const ElfLayout *layout)
{
    GoTableLocation location = {layout_section(file, ".gopclntab")};
    if (location.table.size_bytes == 0)
        location.table = layout_section(file, ".data.rel.ro.gopclntab");
    if (location.table.size_bytes == 0)
        location.table = search_table(file, layout);
    if (location.table.size_bytes == 0)
        return location;

    /* From Go 1.26 on, only the module's descriptor, in a section of its own, has the start. */
    const FileExtent module = layout_section(file, ".go.module");
    const uint64_t word_bytes = layout->word_bytes;
    location.text_start = read_pointer(
        file, layout,
        module.size_bytes > 0 ? module.address + MODULE_TEXT_WORD * word_bytes
                              : location.table.address + 8 + HEADER_TEXT_WORD * word_bytes);
    return location.text_start != 0 ? location : (GoTableLocation){0};
}

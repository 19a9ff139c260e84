/* The layout is that of pcHeader, functab and _func in Go's runtime/symtab.go. */
#include "drilltop/base/cursor.h"
#include "elf_symbols.h"

#define MAGIC_GO_1_16 0xfffffffa
#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

typedef struct {
    const Elf_Data *data;
    uint64_t function_count;
    uint64_t text_start; /* what entry points are relative to */
    uint64_t names_offset;
    uint64_t functions_offset;
    size_t field_bytes;
} GoTable;

static Cursor cursor_at(const GoTable *go, uint64_t base, uint64_t offset)
{
    Cursor cursor = cursor_over(go->data->d_buf, go->data->d_size);
    cursor_take(&cursor, base);
    cursor_take(&cursor, offset);
    return cursor;
}

static bool read_header(GoTable *go, const ElfFile *file)
{
    Cursor header = cursor_at(go, 0, 0);
    const uint32_t magic = cursor_u32(&header);
    cursor_take(&header, 3);
    const size_t word_bytes = cursor_u8(&header);
    const bool relative = magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20;
    if ((!relative && magic != MAGIC_GO_1_16) || (word_bytes != 4 && word_bytes != 8))
        return false;
    go->field_bytes = relative ? 4 : word_bytes;
    go->function_count = cursor_uint(&header, word_bytes);
    cursor_take(&header, word_bytes); /* the number of files */
    go->text_start = relative ? cursor_uint(&header, word_bytes) : 0;
    go->names_offset = cursor_uint(&header, word_bytes);
    cursor_take(&header, 3 * word_bytes); /* the tables of units, files and values */
    go->functions_offset = cursor_uint(&header, word_bytes);

    /* Where the start is left for the loader to fill in, Go's linker has put its code first. */
    GElf_Shdr text;
    if (relative && go->text_start == 0 &&
        gelf_getshdr(elf_file_section(file, ".text"), &text) != NULL)
        go->text_start = text.sh_addr;
    return !header.failed;
}

void go_symbols_add(SymbolTable *table, const ElfFile *file)
{
    Elf_Scn *section = elf_file_section(file, ".gopclntab");
    if (section == NULL)
        section = elf_file_section(file, ".data.rel.ro.gopclntab");
    GoTable go = {.data = section_read(section)};
    if (go.data == NULL || !read_header(&go, file))
        return;

    /* Pairs of an entry point and the offset of its description, and then the end of the text. */
    Cursor pairs = cursor_at(&go, go.functions_offset, 0);
    uint64_t start = cursor_uint(&pairs, go.field_bytes);
    for (uint64_t i = 0; i < go.function_count; i++) {
        Cursor function = cursor_at(&go, go.functions_offset, cursor_uint(&pairs, go.field_bytes));
        const uint64_t end = cursor_uint(&pairs, go.field_bytes);
        cursor_take(&function, go.field_bytes);
        Cursor text = cursor_at(&go, go.names_offset, cursor_u32(&function));
        const char *name = cursor_string(&text);
        if (pairs.failed || function.failed || text.failed || end < start)
            return;
        symbol_table_add(
            table,
            &(Symbol){.name = name, .start = go.text_start + start, .size_bytes = end - start});
        start = end;
    }
}

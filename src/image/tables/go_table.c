#include "go_table.h"

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "drilltop/base/search.h"

#define MAX_FUNCTIONS (8 << 20)
#define MAX_NAME_BYTES 2048
#define MAX_STEP_BYTES 4096
#define GO_MAGIC_1_18 0xfffffff0
#define GO_MAGIC_1_20 0xfffffff1
#define BLOCK_BYTES (48 << 10)
/* Positions in words: after the header's first eight bytes, and in the module's descriptor. */
#define HEADER_TEXT_WORD 2
#define MODULE_TEXT_WORD 22

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    FLAG_ASSEMBLY = 4,
};

typedef struct {
    uint32_t start;  /* from text_start */
    uint32_t record; /* from functions_offset */
} GoFunction;

struct GoTable {
    ElfExtent extent; /* it may reach past the table's end */
    uint32_t magic;
    uint8_t instruction_bytes;
    uint64_t text_start; /* what the table's addresses count from */
    uint64_t names_offset;
    uint64_t steps_offset;
    uint64_t functions_offset;
    size_t count;
    GoFunction functions[]; /* and one more, which marks the end */
};

/* Fills `buffer` from `offset` in the extent. Shorter at the extent's end, and empty on failure. */
static Cursor read_extent(Image *image, ElfExtent extent, uint64_t offset, void *buffer,
                          size_t size_bytes)
{
    size_bytes = offset < extent.size_bytes ? MIN(size_bytes, extent.size_bytes - offset) : 0;
    const bool done = image_read_file(image, buffer, size_bytes, extent.offset + offset);
    return cursor_over(buffer, done ? size_bytes : 0);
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
static ElfExtent search_table(Image *image, const ElfFile *file)
{
    const ElfExtent data = layout_section(file, ".data.rel.ro");
    g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
    for (uint64_t from = 0;; from += BLOCK_BYTES) {
        Cursor bytes = read_extent(image, data, from, block, BLOCK_BYTES);
        if (cursor_left(&bytes) == 0)
            return (ElfExtent){0};
        for (uint64_t at = from; cursor_left(&bytes) > 0; at += 4, cursor_u32(&bytes))
            if (starts_with_header(bytes, &image->layout))
                return (ElfExtent){data.address + at, data.offset + at, data.size_bytes - at};
    }
}

/* What the loader is told to store at an address, less the load address; or 0. */
static uint64_t find_relocation(Image *image, const ElfFile *file, uint64_t address)
{
    ElfExtent relocations = layout_section(file, ".rela.dyn");
    if (relocations.size_bytes == 0)
        relocations = layout_section(file, ".rela");
    g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
    for (uint64_t from = 0;; from += BLOCK_BYTES) {
        Cursor entries = read_extent(image, relocations, from, block, BLOCK_BYTES);
        if (cursor_left(&entries) == 0)
            return 0;
        while (cursor_left(&entries) > 0) {
            const uint64_t target = cursor_uint(&entries, image->layout.word_bytes);
            cursor_take(&entries, image->layout.word_bytes);
            const uint64_t addend = cursor_uint(&entries, image->layout.word_bytes);
            if (target == address)
                return addend;
        }
    }
}

/* Some linkers leave a pointer that the loader will fill in as zeros in the file. */
static uint64_t read_pointer(Image *image, const ElfFile *file, uint64_t address)
{
    uint8_t word[sizeof(uint64_t)];
    Cursor bytes = read_extent(image, layout_extent_from(&image->layout, address), 0, word,
                               image->layout.word_bytes);
    const uint64_t pointer = cursor_uint(&bytes, image->layout.word_bytes);
    return pointer != 0 ? pointer : find_relocation(image, file, address);
}

/* Finds the table and the start of the code that it describes, however the program was linked. */
static bool locate(GoTable *table, Image *image, const ElfFile *file)
{
    table->extent = layout_section(file, ".gopclntab");
    if (table->extent.size_bytes == 0)
        table->extent = layout_section(file, ".data.rel.ro.gopclntab");
    if (table->extent.size_bytes == 0)
        table->extent = search_table(image, file);
    if (table->extent.size_bytes == 0)
        return false;

    /* From Go 1.26 on, only the moduledata, in a section of its own, has the start. */
    const ElfExtent module = layout_section(file, ".go.module");
    const uint64_t word_bytes = image->layout.word_bytes;
    table->text_start = read_pointer(
        image, file,
        module.size_bytes > 0 ? module.address + MODULE_TEXT_WORD * word_bytes
                              : table->extent.address + 8 + HEADER_TEXT_WORD * word_bytes);
    return table->text_start != 0;
}

GoTable *go_table_read(Image *image)
{
    GoTable *table = g_new0(GoTable, 1);
    g_autoptr(ElfFile) file = image->layout.is_go ? image_open_elf(image) : NULL;
    if (file == NULL || !locate(table, image, file))
        return table;
    uint8_t bytes[72];
    Cursor header = read_extent(image, table->extent, 0, bytes, sizeof bytes);
    table->magic = cursor_u32(&header);
    cursor_u16(&header);
    table->instruction_bytes = cursor_u8(&header);
    cursor_u8(&header);
    uint64_t words[8];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = cursor_uint(&header, image->layout.word_bytes);
    if (header.failed || (table->magic != GO_MAGIC_1_18 && table->magic != GO_MAGIC_1_20))
        return table;
    if (words[0] > MAX_FUNCTIONS) {
        image_add_notice(
            image, "its Go table lists over %d functions, and is not used for names or stacks",
            MAX_FUNCTIONS);
        return table;
    }
    table->names_offset = words[3];
    table->steps_offset = words[6];
    table->functions_offset = words[7];
    const size_t size_bytes = (words[0] + 1) * sizeof(GoFunction);
    table = g_realloc(table, sizeof *table + size_bytes);
    const Cursor index =
        read_extent(image, table->extent, table->functions_offset, table->functions, size_bytes);
    if (cursor_left(&index) == size_bytes)
        table->count = words[0];
    return table;
}

static const GoFunction *function_around(const GoTable *table, uint64_t offset)
{
    if (table->count == 0 || offset < table->functions[0].start ||
        offset >= table->functions[table->count].start)
        return NULL;
    return &table->functions[SEARCH_FIRST(i, 1, table->count, table->functions[i].start > offset) -
                             1];
}

static AddressRange range_of(const GoTable *table, const GoFunction *function)
{
    return (AddressRange){table->text_start + function[0].start,
                          table->text_start + function[1].start};
}

char *go_table_name(const GoTable *table, Image *image, uint64_t address, AddressRange *range)
{
    const GoFunction *function = function_around(table, address - table->text_start);
    if (function == NULL)
        return NULL;
    char bytes[MAX_NAME_BYTES];
    Cursor record =
        read_extent(image, table->extent, table->functions_offset + function->record, bytes, 8);
    cursor_u32(&record); /* entry */
    const uint32_t offset = cursor_u32(&record);
    const Cursor name =
        read_extent(image, table->extent, table->names_offset + offset, bytes, sizeof bytes);
    if (record.failed || cursor_left(&name) == 0 || bytes[0] == '\0')
        return NULL;
    *range = range_of(table, function);
    return g_strndup(bytes, strnlen(bytes, cursor_left(&name)));
}

/*
 * Decodes Go's pcsp table, which is pairs of varints: a change of the frame size, which starts at
 * -1, and the number of instructions for which the new size holds.
 */
static bool find_row(const GoTable *table, Cursor steps, uint64_t address, GoFrame *frame)
{
    uint64_t value = UINT64_MAX;
    for (uint64_t start = frame->function.start;;) {
        const uint64_t change = cursor_varint(&steps);
        const uint64_t end = start + cursor_varint(&steps) * table->instruction_bytes;
        if (steps.failed || (change == 0 && start != frame->function.start))
            return false;
        value += zigzag_decode(change);
        if (address < end) {
            frame->row = (AddressRange){start, end};
            frame->frame_bytes = (uint32_t)value;
            return value < INT32_MAX / 2 && address >= start;
        }
        start = end;
    }
}

bool go_table_find(const GoTable *table, Image *image, uint64_t address, GoFrame *frame)
{
    const GoFunction *function = function_around(table, address - table->text_start);
    if (function == NULL)
        return false;
    uint8_t bytes[MAX_STEP_BYTES];
    Cursor record =
        read_extent(image, table->extent, table->functions_offset + function->record, bytes, 44);
    cursor_u32(&record); /* entry */
    const uint32_t name = cursor_u32(&record);
    cursor_take(&record, 8); /* args, deferreturn */
    const uint32_t steps = cursor_u32(&record);
    /* pcfile, pcln, npcdata, cuOffset, startLine since 1.20, funcID */
    cursor_take(&record, table->magic == GO_MAGIC_1_18 ? 17 : 21);
    const uint8_t flags = cursor_u8(&record);
    if (record.failed || steps == 0)
        return false;
    *frame = (GoFrame){
        .function = range_of(table, function),
        .is_outermost = flags & FLAG_TOP_FRAME,
        .switches_stack = flags & FLAG_WRITES_SP,
    };
    if (flags & FLAG_ASSEMBLY)
        read_extent(image, table->extent, table->names_offset + name, frame->assembly_name,
                    sizeof frame->assembly_name - 1);
    return find_row(
        table, read_extent(image, table->extent, table->steps_offset + steps, bytes, sizeof bytes),
        address, frame);
}

#include "go_table.h"

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "drilltop/base/search.h"
#include "go_locate.h"

#define MAX_FUNCTIONS (8 << 20)
#define MAX_NAME_BYTES 2048
#define MAX_STEP_BYTES 4096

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
    FileExtent extent;
    uint32_t magic;
    uint8_t instruction_bytes;
    uint64_t text_start;
    uint64_t names_offset;
    uint64_t steps_offset;
    uint64_t functions_offset;
    size_t count;
    GoFunction functions[]; /* and one more, which marks the end */
};

/* As much of `buffer` as the table can fill from `offset` on. */
static Cursor read_part(const GoTable *table, Image *image, uint64_t offset, void *buffer,
                        size_t size_bytes)
{
    const FileExtent extent = table->extent;
    size_bytes = offset < extent.size_bytes ? MIN(size_bytes, extent.size_bytes - offset) : 0;
    const bool done = image_read_file(image, buffer, size_bytes, extent.offset + offset);
    return cursor_over(buffer, done ? size_bytes : 0);
}

GoTable *go_table_read(Image *image)
{
    GoTable *table = g_new0(GoTable, 1);
    g_autoptr(ElfFile) file = image->layout.is_go ? image_open_elf(image) : NULL;
    if (file == NULL)
        return table;
    const GoTableLocation location = go_locate(file, &image->layout);
    table->extent = location.table;
    table->text_start = location.text_start;
    uint8_t bytes[72];
    Cursor header = read_part(table, image, 0, bytes, sizeof bytes);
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
        read_part(table, image, table->functions_offset, table->functions, size_bytes);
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
    Cursor record = read_part(table, image, table->functions_offset + function->record, bytes, 8);
    cursor_u32(&record); /* entry */
    const uint32_t offset = cursor_u32(&record);
    const Cursor name = read_part(table, image, table->names_offset + offset, bytes, sizeof bytes);
    if (record.failed || cursor_left(&name) == 0 || bytes[0] == '\0')
        return NULL;
    *range = range_of(table, function);
    return g_strndup(bytes, strnlen(bytes, cursor_left(&name)));
}

/* The steps are pairs: a change of the value, which starts at -1, and how long it then holds. */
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
    Cursor record = read_part(table, image, table->functions_offset + function->record, bytes, 44);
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
        read_part(table, image, table->names_offset + name, frame->assembly_name,
                  sizeof frame->assembly_name - 1);
    return find_row(table,
                    read_part(table, image, table->steps_offset + steps, bytes, sizeof bytes),
                    address, frame);
}

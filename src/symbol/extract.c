#include "drilltop/symbol/extract.h"

#include "drilltop/disasm/instructions.h"
#include "drilltop/image/code.h"
#include "drilltop/symbol/source.h"

#define MAX_STAMPS 256

static size_t read_image(uint64_t address, void *bytes, size_t size_bytes, void *image)
{
    return image_read(image, address, bytes, size_bytes);
}

static bool repeats_last_row(const Code *code, const SourceFrame *levels, uint32_t count)
{
    uint32_t last_count;
    const SourceFrame *last = code_levels_at(code, code->start + code->bytes->len, &last_count);
    for (uint32_t i = 0; i < count && count == last_count; i++)
        if (last[i].line != levels[i].line || g_strcmp0(last[i].file, levels[i].file) != 0 ||
            strcmp(last[i].function, levels[i].function) != 0)
            return false;
    return count == last_count;
}

static void add_rows(Code *code, const GArray *instructions, Symbolizer *symbolizer, Image *image)
{
    Naming naming;
    if (symbolizer_name(symbolizer, image, code->start, DETAIL_FUNCTION, &naming) != LOOKUP_REFINE)
        return;
    for (guint i = 0; i < instructions->len; i++) {
        const uint64_t address = g_array_index(instructions, Instruction, i).address;
        symbolizer_name(symbolizer, image, address, DETAIL_SOURCE, &naming);
        const bool placed = naming.frame_count > 0 && naming.frames[0].file != NULL &&
                            code->levels->len + naming.frame_count <= CODE_MAX_ENTRIES;
        const CodeRow row = {(uint32_t)(address - code->start), code->levels->len,
                             placed ? naming.frame_count : 0};
        if (repeats_last_row(code, naming.frames, row.level_count))
            continue;
        g_array_append_val(code->rows, row);
        for (const SourceFrame *from = naming.frames; from < naming.frames + row.level_count;
             from++) {
            const SourceFrame level = {code_intern(code, from->function),
                                       code_intern(code, from->file), from->line};
            g_array_append_val(code->levels, level);
        }
    }
}

static int by_value(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void add_targets(Code *code, const GArray *instructions, Symbolizer *symbolizer,
                        Image *image, const Code *known)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < instructions->len; i++) {
        const Instruction *instruction = &g_array_index(instructions, Instruction, i);
        if (instruction->target != 0 && (instruction->flow == FLOW_CALL ||
                                         instruction->target - code->start >= code->bytes->len))
            g_array_append_val(addresses, instruction->target);
    }
    g_array_sort(addresses, by_value);
    const uint64_t *sorted = (const void *)addresses->data;
    for (guint i = 0; i < addresses->len; i++) {
        if (i > 0 && sorted[i] == sorted[i - 1])
            continue;
        Naming naming;
        symbolizer_name(symbolizer, image, sorted[i], DETAIL_FUNCTION, &naming);
        CodeTarget target = {sorted[i], naming.frame_count > 0 ? naming.frames[0].function : NULL,
                             naming.function_start, naming.function_size};
        /* A debug file knows nothing of PLT stubs. */
        const CodeTarget *earlier = known != NULL ? code_target(known, sorted[i]) : NULL;
        if (target.name == NULL && earlier != NULL)
            target = *earlier;
        target.name = code_intern(code, target.name);
        if (target.size_bytes > 0)
            g_array_append_val(code->targets, target);
    }
}

static void add_stamps(Code *code, Image *image)
{
    g_autoptr(ElfFile) binary = code->levels->len > 0 ? image_open_elf(image) : NULL;
    if (binary == NULL)
        return;
    const int64_t built_wall_ns = source_modified_wall_ns(binary->fd);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < code->levels->len && g_hash_table_size(seen) < MAX_STAMPS; i++) {
        const char *path = g_array_index(code->levels, SourceFrame, i).file;
        if (path == NULL || path[0] != '/' || !g_hash_table_add(seen, (void *)path))
            continue;
        g_autoptr(SourceText) source = source_read(path);
        if (source == NULL)
            continue;
        const SourceStamp stamp = {path, source->hash, source->modified_wall_ns > built_wall_ns};
        g_array_append_val(code->stamps, stamp);
    }
}

Code *extract_code(Symbolizer *symbolizer, Image *image, AddressRange range, const Code *known)
{
    const uint64_t size_bytes = range.end - range.start;
    if (range.end <= range.start || size_bytes > CODE_MAX_BYTES ||
        !instructions_supported(image_machine(image)))
        return NULL;
    g_autoptr(Code) code =
        code_new(code_module_id(image_module(image)), image_machine(image), range.start);
    if (known != NULL) {
        g_byte_array_append(code->bytes, known->bytes->data, known->bytes->len);
        g_array_append_vals(code->switches, known->switches->data, known->switches->len);
        g_array_append_vals(code->cases, known->cases->data, known->cases->len);
    } else {
        g_byte_array_set_size(code->bytes, (guint)size_bytes);
        if (image_read(image, range.start, code->bytes->data, size_bytes) != size_bytes)
            return NULL;
    }
    g_autoptr(GArray) instructions = instructions_decode(code);
    if (known == NULL)
        instructions_read_switches(code, instructions, read_image, image);
    add_targets(code, instructions, symbolizer, image, known);
    add_rows(code, instructions, symbolizer, image);
    add_stamps(code, image);
    return g_steal_pointer(&code);
}

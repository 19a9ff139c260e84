#include "code_chunk.h"
#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"

enum {
    STRINGS,
    STAMPS,
    BYTES,
    TARGETS,
    CASES,
    SWITCHES,
    ROWS,
    LEVELS,
    LINES,
    SECTION_COUNT
};

typedef struct {
    GByteArray *sections[SECTION_COUNT];
    GHashTable *string_numbers; /* a Code has one pointer for each text */
} CodeEncoder;

static void put_text(const CodeEncoder *out, size_t section, const char *text)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(out->string_numbers, text));
    if (text != NULL && number == 0) {
        number = g_hash_table_size(out->string_numbers) + 1;
        g_hash_table_insert(out->string_numbers, (void *)text, GUINT_TO_POINTER(number));
        bytes_put_string(out->sections[STRINGS], text, MAX_NAME_BYTES);
    }
    bytes_put_varint(out->sections[section], number);
}

static void put_step(GByteArray *out, uint64_t *last, uint64_t value)
{
    bytes_put_varint(out, zigzag_encode(value - *last));
    *last = value;
}

static void put_links(const CodeEncoder *out, const Code *code)
{
    uint64_t last = code->start;
    for (guint i = 0; i < code->targets->len; i++) {
        const CodeTarget *target = &g_array_index(code->targets, CodeTarget, i);
        put_step(out->sections[TARGETS], &last, target->address);
        put_text(out, TARGETS, target->name);
        bytes_put_varint(out->sections[TARGETS], target->address - target->start);
        bytes_put_varint(out->sections[TARGETS], target->size_bytes);
    }
    last = 0;
    for (guint i = 0; i < code->cases->len; i++)
        put_step(out->sections[CASES], &last, g_array_index(code->cases, uint32_t, i));
    last = 0;
    for (guint i = 0; i < code->switches->len; i++) {
        const CodeSwitch *jump = &g_array_index(code->switches, CodeSwitch, i);
        put_step(out->sections[SWITCHES], &last, jump->offset);
        bytes_put_varint(out->sections[SWITCHES], jump->first_case);
        bytes_put_varint(out->sections[SWITCHES], jump->case_count);
    }
}

static void put_rows(const CodeEncoder *out, const Code *code)
{
    uint64_t last_offset = 0;
    uint64_t last_lines[NAMING_MAX_FRAMES] = {0};
    for (guint i = 0; i < code->rows->len; i++) {
        const CodeRow *row = &g_array_index(code->rows, CodeRow, i);
        put_step(out->sections[ROWS], &last_offset, row->offset);
        bytes_put_varint(out->sections[LEVELS], row->level_count);
        for (uint32_t depth = 0; depth < row->level_count; depth++) {
            const SourceFrame *level =
                &g_array_index(code->levels, SourceFrame, row->first_level + depth);
            put_text(out, LEVELS, level->function);
            put_text(out, LEVELS, level->file);
            put_step(out->sections[LINES], &last_lines[depth], level->line);
        }
    }
}

Chunk *code_encode(const Code *code)
{
    g_autoptr(GHashTable) string_numbers = g_hash_table_new(NULL, NULL);
    CodeEncoder out = {.string_numbers = string_numbers};
    for (size_t i = 0; i < SECTION_COUNT; i++)
        out.sections[i] = g_byte_array_new();
    for (guint i = 0; i < code->stamps->len; i++) {
        const SourceStamp *stamp = &g_array_index(code->stamps, SourceStamp, i);
        put_text(&out, STAMPS, stamp->path);
        bytes_put_uint(out.sections[STAMPS], stamp->hash, sizeof stamp->hash);
        bytes_put_varint(out.sections[STAMPS], stamp->newer_than_binary);
    }
    g_byte_array_append(out.sections[BYTES], code->bytes->data, code->bytes->len);
    put_links(&out, code);
    put_rows(&out, code);

    g_autoptr(GByteArray) payload = g_byte_array_new();
    bytes_put_string(payload, code->module_id, MAX_NAME_BYTES);
    bytes_put_varint(payload, code->machine);
    bytes_put_varint(payload, code->start);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        bytes_put_sized(payload, out.sections[i]->data, out.sections[i]->len);
        g_byte_array_unref(out.sections[i]);
    }
    const ChunkInfo info = {.kind = CHUNK_CODE};
    return payload->len <= MAX_PAYLOAD_BYTES ? chunk_encode(info, payload) : NULL;
}

typedef struct {
    const Chunk *chunk;
    Code *code;
    Cursor sections[SECTION_COUNT];
    GPtrArray *strings;
} CodeDecoder;

static void refuse(const CodeDecoder *in, Cursor *section, Limit limit)
{
    chunk_refuse(in->chunk, limit);
    cursor_fail(section);
}

/* Whether the section has another entry, and `count` of them are not yet too many. */
static bool has_more(const CodeDecoder *in, Cursor *section, guint count)
{
    if (count >= CODE_MAX_ENTRIES && cursor_left(section) > 0)
        refuse(in, section, LIMIT_ENTRIES);
    return cursor_left(section) > 0;
}

static const char *read_text(CodeDecoder *in, Cursor *section, bool needed)
{
    const uint64_t number = cursor_varint(section);
    if (number > 0 && number <= in->strings->len)
        return in->strings->pdata[number - 1];
    if (number > 0 || needed)
        cursor_fail(section);
    return NULL;
}

static uint64_t read_step(Cursor *section, uint64_t *last)
{
    return *last += zigzag_decode(cursor_varint(section));
}

static void read_stamps(CodeDecoder *in)
{
    Cursor *section = &in->sections[STRINGS];
    while (has_more(in, section, in->strings->len)) {
        const char *text = cursor_string(section);
        if (strlen(text) > MAX_NAME_BYTES)
            refuse(in, section, LIMIT_STRING);
        g_ptr_array_add(in->strings, (void *)code_intern(in->code, text));
    }
    section = &in->sections[STAMPS];
    while (has_more(in, section, in->code->stamps->len)) {
        SourceStamp stamp = {.path = read_text(in, section, true)};
        stamp.hash = cursor_u64(section);
        stamp.newer_than_binary = cursor_varint(section) != 0;
        g_array_append_val(in->code->stamps, stamp);
    }
}

static void read_links(CodeDecoder *in)
{
    Code *code = in->code;
    Cursor *section = &in->sections[TARGETS];
    for (uint64_t last = code->start; has_more(in, section, code->targets->len);) {
        CodeTarget target = {.address = read_step(section, &last)};
        target.name = read_text(in, section, false);
        target.start = target.address - cursor_varint(section);
        target.size_bytes = cursor_varint(section);
        g_array_append_val(code->targets, target);
    }
    section = &in->sections[CASES];
    for (uint64_t last = 0; has_more(in, section, code->cases->len);)
        g_array_append_vals(code->cases, &(uint32_t){(uint32_t)read_step(section, &last)}, 1);
    section = &in->sections[SWITCHES];
    for (uint64_t last = 0; has_more(in, section, code->switches->len);) {
        CodeSwitch jump = {.offset = (uint32_t)read_step(section, &last)};
        jump.first_case = (uint32_t)cursor_varint(section);
        jump.case_count = (uint32_t)cursor_varint(section);
        if (jump.case_count == 0 || (uint64_t)jump.first_case + jump.case_count > code->cases->len)
            cursor_fail(section);
        g_array_append_val(code->switches, jump);
    }
}

static void read_rows(CodeDecoder *in)
{
    Code *code = in->code;
    Cursor *rows = &in->sections[ROWS];
    Cursor *levels = &in->sections[LEVELS];
    uint64_t last_lines[NAMING_MAX_FRAMES] = {0};
    for (uint64_t last = 0; has_more(in, rows, code->rows->len);) {
        const uint64_t count = cursor_varint(levels);
        if (count > NAMING_MAX_FRAMES || code->levels->len + count > CODE_MAX_ENTRIES) {
            refuse(in, rows, count > NAMING_MAX_FRAMES ? LIMIT_LEVELS : LIMIT_ENTRIES);
            return;
        }
        const CodeRow row = {(uint32_t)read_step(rows, &last), code->levels->len, (uint32_t)count};
        g_array_append_val(code->rows, row);
        for (uint32_t depth = 0; depth < count; depth++) {
            SourceFrame level = {.function = read_text(in, levels, true)};
            level.file = read_text(in, levels, false);
            level.line = (uint32_t)read_step(&in->sections[LINES], &last_lines[depth]);
            g_array_append_val(code->levels, level);
        }
    }
}

Code *code_decode(const Chunk *chunk, bool only_stamps)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!chunk_decode(chunk, bytes))
        return NULL;
    Cursor payload = cursor_over(bytes->data, bytes->len);
    const char *module_id = cursor_string(&payload);
    const uint16_t machine = (uint16_t)cursor_varint(&payload);
    g_autoptr(Code) code = code_new(module_id, machine, cursor_varint(&payload));
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    CodeDecoder in = {.chunk = chunk, .code = code, .strings = strings};
    for (size_t i = 0; i < SECTION_COUNT; i++)
        in.sections[i] = cursor_slice(&payload, cursor_varint(&payload));
    const size_t size_bytes = cursor_left(&in.sections[BYTES]);
    if (size_bytes > CODE_MAX_BYTES)
        chunk_refuse(chunk, LIMIT_CODE);
    if (size_bytes == 0 || size_bytes > CODE_MAX_BYTES || code->start > UINT64_MAX - size_bytes)
        return NULL;
    read_stamps(&in);
    if (!only_stamps) {
        g_byte_array_append(code->bytes, in.sections[BYTES].at, (guint)size_bytes);
        read_links(&in);
        read_rows(&in);
    }
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (in.sections[i].failed)
            return NULL;
    return g_steal_pointer(&code);
}

#include "drilltop/model/code.h"

#include <inttypes.h>

#include "drilltop/base/search.h"

const char *code_module_id(const Module *module)
{
    return module->build_id[0] != '\0' ? module->build_id : module->path;
}

char *code_key(const Module *module, uint64_t start)
{
    return g_strdup_printf("%" PRIx64 " %s", start, code_module_id(module));
}

Code *code_new(const char *module_id, uint16_t machine, uint64_t start)
{
    Code *code = g_atomic_rc_box_new(Code);
    *code = (Code){
        .machine = machine,
        .start = start,
        .bytes = g_byte_array_new(),
        .rows = g_array_new(false, false, sizeof(CodeRow)),
        .levels = g_array_new(false, false, sizeof(SourceFrame)),
        .targets = g_array_new(false, false, sizeof(CodeTarget)),
        .switches = g_array_new(false, false, sizeof(CodeSwitch)),
        .cases = g_array_new(false, false, sizeof(uint32_t)),
        .stamps = g_array_new(false, false, sizeof(SourceStamp)),
        .strings = g_string_chunk_new(1024),
    };
    code->module_id = code_intern(code, module_id);
    return code;
}

Code *code_ref(Code *code)
{
    return g_atomic_rc_box_acquire(code);
}

static void clear(void *data)
{
    Code *code = data;
    g_byte_array_unref(code->bytes);
    g_array_unref(code->rows);
    g_array_unref(code->levels);
    g_array_unref(code->targets);
    g_array_unref(code->switches);
    g_array_unref(code->cases);
    g_array_unref(code->stamps);
    g_string_chunk_free(code->strings);
}

void code_unref(Code *code)
{
    g_atomic_rc_box_release_full(code, clear);
}

const char *code_intern(Code *code, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(code->strings, text) : NULL;
}

const SourceFrame *code_levels_at(const Code *code, uint64_t address, uint32_t *count)
{
    const CodeRow *rows = (const CodeRow *)code->rows->data;
    const guint after = SEARCH_FIRST(i, 0, code->rows->len, rows[i].offset > address - code->start);
    const CodeRow *row = after > 0 ? &rows[after - 1] : NULL;
    *count = row != NULL ? row->level_count : 0;
    return *count > 0 ? &g_array_index(code->levels, SourceFrame, row->first_level) : NULL;
}

const CodeTarget *code_target(const Code *code, uint64_t address)
{
    const CodeTarget *targets = (const CodeTarget *)code->targets->data;
    const guint at = SEARCH_FIRST(i, 0, code->targets->len, targets[i].address >= address);
    return at < code->targets->len && targets[at].address == address ? &targets[at] : NULL;
}

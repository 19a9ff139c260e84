#include "kernel_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/lock.h"
#include "jit/code_map.h"
#include "tables/symbol_suffixes.h"

/* kallsyms gives no sizes. Where no symbol follows closely, a function ends after this much. */
#define MAX_FUNCTION_BYTES (256 << 10)
#define MODULES_CHECK_NS NS_PER_S

struct KernelNames {
    GMutex lock;
    char *kallsyms_path;
    char *modules_path;
    SymbolTable *table; /* outside the kernel proper, each name ends in "\t[module]" */
    bool hidden;
    uint64_t core_start; /* the kernel proper, whose symbols never change */
    uint64_t core_end;
    GArray *module_ends; /* of uint64_t, as of when the table was read */
    uint32_t modules_hash;
    uint64_t modules_checked_ns;
    CodeMap *generated;
    const RecordedKernel *recorded; /* NULL for the one that runs */
};

KernelNames *kernel_names_new(const char *proc)
{
    KernelNames *kernel = g_new0(KernelNames, 1);
    g_mutex_init(&kernel->lock);
    kernel->kallsyms_path = g_build_filename(proc, "kallsyms", NULL);
    kernel->modules_path = g_build_filename(proc, "modules", NULL);
    kernel->module_ends = g_array_new(false, false, sizeof(uint64_t));
    kernel->generated = code_map_new();
    return kernel;
}

void kernel_names_free(KernelNames *kernel)
{
    g_free(kernel->kallsyms_path);
    g_free(kernel->modules_path);
    symbol_table_free(kernel->table);
    g_array_unref(kernel->module_ends);
    code_map_free(kernel->generated);
    g_mutex_clear(&kernel->lock);
    g_free(kernel);
}

void kernel_names_set_recorded(KernelNames *kernel, const RecordedKernel *recorded)
{
    kernel->recorded = recorded;
    g_free(kernel->kallsyms_path);
    kernel->kallsyms_path =
        g_strdup(recorded->kallsyms_path != NULL ? recorded->kallsyms_path : "");
}

void kernel_names_add(KernelNames *kernel, uint64_t start, uint32_t size_bytes, const char *name)
{
    g_autofree char *placed =
        g_strconcat(name, g_str_has_prefix(name, "bpf_") ? "\t[bpf]" : "", NULL);
    LOCK_SCOPE(&kernel->lock);
    code_map_add(kernel->generated, start, size_bytes, placed);
}

/* Reads lines of "NAME SIZE USERS DEPENDANTS STATE ADDRESS". Returns a hash of what lies where. */
static uint32_t read_modules(KernelNames *kernel)
{
    g_array_set_size(kernel->module_ends, 0);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(kernel->modules_path, &text, NULL, NULL))
        return 0;
    uint32_t hash = 0;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        if (g_strv_length(words) < 6)
            continue;
        const uint64_t end = strtoull(words[5], NULL, 16) + strtoull(words[1], NULL, 10);
        g_array_append_val(kernel->module_ends, end);
        hash = hash * 31 + g_str_hash(words[0]) + g_int64_hash(&end);
    }
    return hash;
}

/* Section bounds, padding and arm64's mapping symbols: text symbols that are no functions. */
static bool is_mark(const char *name)
{
    if (name[0] != '_')
        return name[0] == '$' || name[0] == '.';
    static const char *const bounds[] = {"_text",      "_stext",     "_etext",
                                         "_sinittext", "_einittext", NULL};
    return g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_") ||
           g_str_has_suffix(name, "_text_start") || g_str_has_suffix(name, "_text_end") ||
           g_strv_contains(bounds, name);
}

/* A line is "ADDRESS TYPE NAME", and then "\t[MODULE]" outside the kernel proper. */
static void add_line(KernelNames *kernel, char *line)
{
    char *rest = NULL;
    const uint64_t address = strtoull(line, &rest, 16);
    if (address == 0 || strnlen(rest, 4) < 4)
        return;
    const char type = rest[1];
    char *name = g_strchomp(rest + 3);
    const bool in_core = strchr(name, '\t') == NULL;
    const bool is_text = strchr("tTwW", type) != NULL;
    /* The kernel proper ends its text with a mark, so its many data symbols are of no use. */
    if (in_core && !is_text)
        return;
    if (in_core) {
        kernel->core_start = MIN(kernel->core_start, address);
        kernel->core_end = MAX(kernel->core_end, address);
    }
    kernel->hidden = false;
    symbol_table_add(kernel->table, &(Symbol){.name = is_text && !is_mark(name) ? name : NULL,
                                              .start = address,
                                              .size_bytes = MAX_FUNCTION_BYTES,
                                              .open_ended = true,
                                              .local = type == 't'});
}

static void read_kallsyms(KernelNames *kernel)
{
    symbol_table_free(kernel->table);
    kernel->table = symbol_table_new();
    kernel->hidden = true;
    kernel->core_start = UINT64_MAX;
    kernel->core_end = 0;
    FILE *file = fopen(kernel->kallsyms_path, "re");
    if (file != NULL) {
        char buffer[16 << 10];
        char line[1024];
        setvbuf(file, buffer, _IOFBF, sizeof buffer);
        while (fgets(line, sizeof line, file) != NULL)
            add_line(kernel, line);
        fclose(file);
    }
    for (uint32_t i = 0; i < kernel->module_ends->len; i++) {
        const uint64_t end = g_array_index(kernel->module_ends, uint64_t, i);
        symbol_table_add(kernel->table, &(Symbol){.start = end, .open_ended = true});
    }
    symbol_table_finish(kernel->table);
    symbol_suffixes_add(kernel->table, SYMBOLS_KERNEL);
}

/* No perf record tells of a module's coming or going, so the list of modules is watched. */
static void refresh(KernelNames *kernel, uint64_t address, uint64_t now_ns)
{
    const bool in_core = address >= kernel->core_start && address < kernel->core_end;
    if (kernel->table != NULL &&
        (in_core || kernel->hidden || now_ns < kernel->modules_checked_ns + MODULES_CHECK_NS))
        return;
    kernel->modules_checked_ns = now_ns;
    const uint32_t hash = read_modules(kernel);
    if (kernel->table != NULL && hash == kernel->modules_hash)
        return;
    /* A module may now lie where a program did. kallsyms lists those that are still there. */
    if (kernel->table != NULL)
        code_map_clear(kernel->generated);
    kernel->modules_hash = hash;
    read_kallsyms(kernel);
}

static void name_as(const KernelNames *kernel, NamingBuilder *builder, Symbol symbol)
{
    const size_t name_bytes = strcspn(symbol.name, "\t");
    g_autofree char *function = symbol_unique_name(kernel->table, &symbol);
    naming_set_function(builder, &symbol, function);
    if (symbol.name[name_bytes] != '\0')
        builder->naming.module = naming_keep(builder, symbol.name + name_bytes + 1);
}

static void look_up(const KernelNames *kernel, uint64_t address, NamingBuilder *builder)
{
    naming_reset(builder, kernel->hidden ? NAME_KERNEL_HIDDEN : NAME_STRIPPED);
    Symbol symbol;
    if (code_map_find(kernel->generated, address, &symbol) ||
        symbol_table_find(kernel->table, address, &symbol))
        name_as(kernel, builder, symbol);
}

/* Modules move on their own, so their symbols count only in the boot that listed them. */
static void look_up_recorded(KernelNames *kernel, uint64_t address, NamingBuilder *builder)
{
    const RecordedKernel *recorded = kernel->recorded;
    if (kernel->table == NULL)
        read_kallsyms(kernel);
    const char *module = NULL;
    for (size_t i = 0; i < recorded->module_count && module == NULL; i++)
        if (address_range_holds(recorded->modules[i].range, address))
            module = recorded->modules[i].name;
    naming_reset(builder, NAME_UNMATCHED);
    builder->naming.module = module;

    Symbol symbol;
    if (code_map_find(kernel->generated, address, &symbol)) {
        name_as(kernel, builder, symbol);
    } else if (symbol_table_find(kernel->table, address + recorded->shift, &symbol)) {
        const char *tab = strchr(symbol.name, '\t');
        if (tab == NULL ? module == NULL : recorded->same_boot && g_strcmp0(tab + 1, module) == 0) {
            name_as(kernel, builder, symbol);
            builder->naming.function_start -= recorded->shift;
        }
    }
}

void kernel_names_find(KernelNames *kernel, uint64_t address, uint64_t now_ns,
                       NamingBuilder *builder)
{
    LOCK_SCOPE(&kernel->lock);
    if (kernel->recorded != NULL) {
        look_up_recorded(kernel, address, builder);
    } else {
        refresh(kernel, address, now_ns);
        look_up(kernel, address, builder);
    }
}

bool kernel_names_are_incomplete(KernelNames *kernel)
{
    LOCK_SCOPE(&kernel->lock);
    return kernel->generated->overflowed || (kernel->table != NULL && kernel->table->incomplete);
}

uint64_t kernel_names_address(KernelNames *kernel, const char *function, uint64_t offset,
                              uint64_t now_ns)
{
    const size_t length = strlen(function);
    uint64_t address = 0;
    LOCK_SCOPE(&kernel->lock);
    refresh(kernel, 0, now_ns);
    Symbol symbol;
    for (uint32_t i = 0; address == 0 && symbol_table_at(kernel->table, i, &symbol); i++)
        if (strncmp(symbol.name, function, length) == 0 &&
            strchr("\t", symbol.name[length]) != NULL && offset <= symbol.size_bytes)
            address = symbol.start + offset;
    return address;
}

#include "drilltop/symbol/symbolizer.h"

#include <malloc.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/memory_limit.h"
#include "file_names.h"
#include "jit/jit_names.h"
#include "kernel_names.h"
#include "tables/plain_name.h"

/* Up to this much stays cached for IDLE_NS. Beyond it, KEEP_FACTOR says when an entry goes. */
#define COMFORTABLE_BYTES (4 << 20)
#define IDLE_NS (900 * NS_PER_S)
/* An entry is kept this many times as long as it took to load, which bounds the cost of reloads. */
#define KEEP_FACTOR 1000
#define KEEP_MIN_NS (2 * NS_PER_S)
#define KEEP_MAX_NS (120 * NS_PER_S)
/* Beyond these, the entry that has been idle longest goes at once. */
#define MAX_SYMBOLS_BYTES (256 << 20)
#define SYMBOLS_MEMORY_DIVISOR 4
#define MAX_ENTRIES 512
/* A host can have any number of large files, and a recording has room for few notices. */
#define MAX_NOTICES 16

typedef struct {
    Image *image;
    FileNames *file;
    JitNames *jit;
    uint64_t used_ns;
    uint64_t slowest_ns;     /* of its lookups, which is about what loading it again would take */
    uint64_t source_used_ns; /* 0 where no DWARF is loaded */
} CachedImage;

struct Symbolizer {
    DebugFinder *finder;
    KernelNames *kernel;
    GHashTable *entries; /* Image to Entry */
    NamingBuilder builder;
    DwarfBudget budget;
    GPtrArray *notices;
    guint taken_notices;
    bool asked_for_lines;
    bool collecting;
    bool wants_trim;
    bool recorded;
};

static void entry_free(void *data)
{
    CachedImage *entry = data;
    file_names_free(entry->file);
    jit_names_free(entry->jit);
    image_unref(entry->image);
    g_free(entry);
}

static size_t entry_size_bytes(const CachedImage *entry)
{
    return entry->file != NULL ? file_names_size_bytes(entry->file)
                               : jit_names_size_bytes(entry->jit);
}

static size_t entry_source_bytes(const CachedImage *entry)
{
    return entry->file != NULL ? file_names_source_bytes(entry->file) : 0;
}

Symbolizer *symbolizer_new(const SymbolOptions *options)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->finder = finder_new(options);
    symbolizer->kernel = kernel_names_new("/proc");
    symbolizer->entries =
        g_hash_table_new_full(image_contents_hash, image_contents_equal, NULL, entry_free);
    naming_builder_init(&symbolizer->builder);
    symbolizer->budget = budget_large();
    symbolizer->notices = g_ptr_array_new_with_free_func(g_free);
    symbolizer->asked_for_lines = options->lines || options->debuginfod ||
                                  (options->debug_dirs != NULL && options->debug_dirs[0] != NULL);
    return symbolizer;
}

Symbolizer *symbolizer_new_recorded(const SymbolOptions *options, const RecordedKernel *kernel)
{
    Symbolizer *symbolizer = symbolizer_new(options);
    symbolizer->recorded = true;
    kernel_names_set_recorded(symbolizer->kernel, kernel);
    return symbolizer;
}

void symbolizer_set_collecting(Symbolizer *symbolizer)
{
    symbolizer->collecting = true;
    if (!symbolizer->recorded && !symbolizer->asked_for_lines)
        symbolizer->budget = budget_small();
}

void symbolizer_free(Symbolizer *symbolizer)
{
    if (symbolizer == NULL)
        return;
    g_hash_table_unref(symbolizer->entries);
    kernel_names_free(symbolizer->kernel);
    finder_free(symbolizer->finder);
    naming_builder_clear(&symbolizer->builder);
    g_ptr_array_unref(symbolizer->notices);
    g_free(symbolizer);
}

typedef struct {
    size_t size_bytes;
    size_t source_bytes; /* the part of that which is DWARF */
    CachedImage *idlest;
    CachedImage *idlest_source;
} CacheUsage;

static CacheUsage measure_cache(const Symbolizer *symbolizer)
{
    CacheUsage usage = {0};
    GHashTableIter each;
    g_hash_table_iter_init(&each, symbolizer->entries);
    for (void *value = NULL; g_hash_table_iter_next(&each, NULL, &value);) {
        CachedImage *entry = value;
        usage.size_bytes += entry_size_bytes(entry);
        if (usage.idlest == NULL || entry->used_ns < usage.idlest->used_ns)
            usage.idlest = entry;
        if (entry->source_used_ns == 0)
            continue;
        usage.source_bytes += entry_source_bytes(entry);
        if (usage.idlest_source == NULL ||
            entry->source_used_ns < usage.idlest_source->source_used_ns)
            usage.idlest_source = entry;
    }
    return usage;
}

static void drop_source(CachedImage *entry)
{
    file_names_drop_source(entry->file);
    entry->source_used_ns = 0;
}

/* While collecting, DWARF that is in use stays, or two large files would take turns to load. */
static void make_room_for_source(Symbolizer *symbolizer, uint64_t now_ns)
{
    const uint64_t min_idle_ns = symbolizer->collecting ? KEEP_MIN_NS : 0;
    for (;;) {
        const CacheUsage usage = measure_cache(symbolizer);
        symbolizer->budget.used_bytes = usage.source_bytes;
        if (usage.source_bytes <= symbolizer->budget.total_bytes / 4 ||
            usage.idlest_source == NULL ||
            now_ns < usage.idlest_source->source_used_ns + min_idle_ns)
            return;
        drop_source(usage.idlest_source);
    }
}

static void limit_entries(Symbolizer *symbolizer)
{
    for (;;) {
        const CacheUsage usage = measure_cache(symbolizer);
        symbolizer->budget.used_bytes = usage.source_bytes;
        if (usage.idlest == NULL || (g_hash_table_size(symbolizer->entries) <= MAX_ENTRIES &&
                                     usage.size_bytes - usage.source_bytes <=
                                         memory_share(MAX_SYMBOLS_BYTES, SYMBOLS_MEMORY_DIVISOR)))
            return;
        g_hash_table_remove(symbolizer->entries, usage.idlest->image);
    }
}

static void collect_notice(Symbolizer *symbolizer, Image *image)
{
    GPtrArray *notices = symbolizer->notices;
    g_autofree char *text = image_take_notice(image);
    if (text == NULL || notices->len > MAX_NOTICES ||
        g_ptr_array_find_with_equal_func(notices, text, g_str_equal, NULL))
        return;
    g_ptr_array_add(
        notices,
        notices->len < MAX_NOTICES
            ? g_steal_pointer(&text)
            : g_strdup("Further files have reached limits on names or lines, and are not listed"));
}

char *symbolizer_take_notice(Symbolizer *symbolizer)
{
    if (symbolizer->taken_notices == symbolizer->notices->len)
        return NULL;
    return g_strdup(symbolizer->notices->pdata[symbolizer->taken_notices++]);
}

static CachedImage *entry_for(Symbolizer *symbolizer, Image *image, uint64_t now_ns)
{
    CachedImage *entry = g_hash_table_lookup(symbolizer->entries, image);
    /* A retired image may have lost the way to its file, which this one still has. */
    if (entry != NULL && image_is_retired(entry->image) && !image_is_retired(image)) {
        g_hash_table_remove(symbolizer->entries, image);
        entry = NULL;
    }
    if (entry == NULL) {
        limit_entries(symbolizer);
        entry = g_new0(CachedImage, 1);
        entry->image = image_ref(image);
        if (image_module(image)->kind == MODULE_JIT)
            entry->jit = jit_names_new(image);
        else
            entry->file = file_names_new(image, symbolizer->finder, &symbolizer->budget);
        g_hash_table_insert(symbolizer->entries, image, entry);
        symbolizer->wants_trim = true;
    }
    entry->used_ns = now_ns;
    return entry;
}

static NextLookup name_user_code(Symbolizer *symbolizer, Image *image, uint64_t address,
                                 Detail detail)
{
    const uint64_t now_ns = clock_now_ns();
    CachedImage *entry = entry_for(symbolizer, image, now_ns);
    if (entry->file != NULL && detail == DETAIL_SOURCE) {
        if (entry->source_used_ns == 0)
            make_room_for_source(symbolizer, now_ns);
        entry->source_used_ns = now_ns;
    }
    const size_t source_bytes = entry_source_bytes(entry);
    image_begin_reads();
    const NextLookup next =
        entry->file != NULL ? file_names_find(entry->file, address, detail, &symbolizer->builder)
                            : jit_names_find(entry->jit, address, &symbolizer->builder);
    image_end_reads();
    symbolizer->budget.used_bytes += entry_source_bytes(entry) - source_bytes;
    const Naming *naming = &symbolizer->builder.naming;
    if (naming->frame_count > 0 && strlen(naming->frames[0].function) >= PLAIN_NAME_MAX_BYTES)
        image_add_notice(image, "names are cut to %d bytes", PLAIN_NAME_MAX_BYTES);
    collect_notice(symbolizer, entry->image);
    entry->used_ns = clock_now_ns();
    entry->slowest_ns = MAX(entry->slowest_ns, entry->used_ns - now_ns);
    return next;
}

NextLookup symbolizer_name(Symbolizer *symbolizer, Image *image, uint64_t address, Detail detail,
                           Naming *naming)
{
    const ModuleKind kind = image_module(image)->kind;
    NextLookup next = LOOKUP_NONE;
    if (kind == MODULE_KERNEL)
        kernel_names_find(symbolizer->kernel, address, clock_now_ns(), &symbolizer->builder);
    else if (kind == MODULE_UNKNOWN)
        naming_reset(&symbolizer->builder, NAME_UNMAPPED);
    else if (image_is_replaced_code(image))
        naming_reset(&symbolizer->builder, NAME_STRIPPED);
    else if (symbolizer->recorded && !image_is_elf(image))
        naming_reset(&symbolizer->builder, NAME_UNMATCHED);
    else if (kind != MODULE_JIT && !image_is_elf(image))
        naming_reset(&symbolizer->builder, NAME_UNREADABLE);
    else
        next = name_user_code(symbolizer, image, address, detail);
    if (kind == MODULE_KERNEL && kernel_names_are_incomplete(symbolizer->kernel))
        image_add_notice(image,
                         "its symbols exceed the memory allowed for them, so some have no name");
    collect_notice(symbolizer, image);
    *naming = symbolizer->builder.naming;
    return next;
}

bool symbolizer_find_function(Symbolizer *symbolizer, Image *image, const char *name,
                              AddressRange *range)
{
    image_begin_reads();
    const bool found =
        file_names_search(entry_for(symbolizer, image, clock_now_ns())->file, name, range);
    image_end_reads();
    return found;
}

void symbolizer_add_kernel_symbol(Symbolizer *symbolizer, uint64_t start, uint32_t size_bytes,
                                  const char *name)
{
    kernel_names_add(symbolizer->kernel, start, size_bytes, name);
}

char *symbolizer_kernel_function(Symbolizer *symbolizer, uint64_t address)
{
    g_auto(NamingBuilder) builder;
    naming_builder_init(&builder);
    kernel_names_find(symbolizer->kernel, address, clock_now_ns(), &builder);
    const char *name = builder.frames[0].function;
    return builder.naming.state == NAME_FOUND ? g_strndup(name, strcspn(name, " ")) : NULL;
}

uint64_t symbolizer_kernel_address(Symbolizer *symbolizer, const char *function, uint64_t offset)
{
    return kernel_names_address(symbolizer->kernel, function, offset, clock_now_ns());
}

static ElfFile *find_debug_file(Image *image, void *finder)
{
    g_autoptr(ElfFile) binary = image_open_elf(image);
    if (binary != NULL && elf_file_has_dwarf(binary))
        return NULL;
    g_auto(DebugFile) debug = finder_find_debug(finder, image_module(image), image, binary);
    return g_steal_pointer(&debug.file);
}

FileSearch symbolizer_file_search(Symbolizer *symbolizer)
{
    return (FileSearch){find_debug_file, finder_find_binary, symbolizer->finder};
}

void symbolizer_tidy(Symbolizer *symbolizer, uint64_t now_ns)
{
    size_t size_bytes = measure_cache(symbolizer).size_bytes;
    GHashTableIter each;
    g_hash_table_iter_init(&each, symbolizer->entries);
    for (void *value = NULL; g_hash_table_iter_next(&each, NULL, &value);) {
        CachedImage *entry = value;
        const size_t entry_bytes = entry_size_bytes(entry);
        const bool retired = image_is_retired(entry->image);
        if (entry->jit != NULL && !retired)
            jit_names_watch(entry->jit, now_ns);
        const bool unwanted = retired || (entry->file != NULL && size_bytes > COMFORTABLE_BYTES);
        const uint64_t keep_ns =
            unwanted ? CLAMP(entry->slowest_ns * KEEP_FACTOR, KEEP_MIN_NS, KEEP_MAX_NS) : IDLE_NS;
        if (now_ns > entry->used_ns + keep_ns) {
            size_bytes -= entry_bytes;
            g_hash_table_iter_remove(&each);
            symbolizer->wants_trim = true;
        } else if (entry->source_used_ns != 0 && now_ns > entry->source_used_ns + keep_ns) {
            drop_source(entry);
            size_bytes -= entry_bytes - entry_size_bytes(entry);
            symbolizer->wants_trim = true;
        }
    }
    symbolizer->budget.used_bytes = measure_cache(symbolizer).source_bytes;
    /* Loading leaves holes in the heap, which glibc would not hand back by itself. */
    if (symbolizer->wants_trim)
        malloc_trim(0);
    symbolizer->wants_trim = false;
}

ModuleFiles symbolizer_find_files(Symbolizer *symbolizer, const Module *module)
{
    if (module->build_id[0] == '\0')
        return (ModuleFiles){0};
    g_autoptr(Image) image = image_new_from_path(module->path, module->build_id);
    g_autofree char *other_path =
        image == NULL ? finder_find_binary(module->path, module->build_id, symbolizer->finder)
                      : NULL;
    if (other_path != NULL)
        image = image_new_from_path(other_path, module->build_id);
    g_autoptr(ElfFile) binary = image != NULL ? image_open_elf(image) : NULL;
    g_auto(DebugFile) debug = {0};
    if (binary == NULL || !elf_file_has_dwarf(binary))
        debug = finder_find_debug(symbolizer->finder, module, NULL, binary);
    if (image == NULL && debug.file != NULL)
        image = image_new_from_path(debug.path, module->build_id);

    const ElfFile *best = debug.file != NULL ? debug.file : binary;
    return (ModuleFiles){
        .image = g_steal_pointer(&image),
        .has_symbols = best != NULL && elf_file_section(best, ".symtab") != NULL,
        .has_source = best != NULL && elf_file_has_dwarf(best),
        .awaited = debug.awaited_id != NULL,
    };
}

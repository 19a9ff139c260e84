#include "file_names.h"

#include "dwarf/debug_info.h"
#include "tables/elf_symbols.h"
#include "tables/plain_name.h"
#include "tables/symbol_suffixes.h"

#define RECENT_RANGES 256
#define RECENT_RANGE_SHIFT 9

struct FileNames {
    Image *image;
    DwarfContext context;
    SymbolTable *functions; /* NULL until loaded */
    SymbolTable *stubs;     /* PLT stubs, and the vDSO's stripped functions */
    SymbolTable *variables; /* NULL until an address is in no function */
    bool readable;
    bool is_go;
    bool has_source;
    DebugInfo *source;
    char *awaited_id; /* the build id of a pending download, which will cause a reload */
    /* By address: asking the image for a function's range takes two reads of its file. */
    AddressRange recent_ranges[RECENT_RANGES];
};

FileNames *file_names_new(Image *image, DebugFinder *finder, DwarfBudget *budget)
{
    FileNames *names = g_new0(FileNames, 1);
    names->image = image;
    names->context = (DwarfContext){image, finder, budget};
    return names;
}

void file_names_drop_source(FileNames *names)
{
    g_clear_pointer(&names->source, debug_info_free);
}

static void unload(FileNames *names)
{
    g_clear_pointer(&names->functions, symbol_table_free);
    g_clear_pointer(&names->stubs, symbol_table_free);
    g_clear_pointer(&names->variables, symbol_table_free);
    g_clear_pointer(&names->awaited_id, g_free);
    file_names_drop_source(names);
}

void file_names_free(FileNames *names)
{
    if (names == NULL)
        return;
    unload(names);
    g_free(names);
}

size_t file_names_size_bytes(const FileNames *names)
{
    if (names->functions == NULL)
        return 0;
    return symbol_table_size_bytes(names->functions) + symbol_table_size_bytes(names->stubs) +
           (names->variables != NULL ? symbol_table_size_bytes(names->variables) : 0) +
           file_names_source_bytes(names);
}

size_t file_names_source_bytes(const FileNames *names)
{
    return names->source != NULL ? debug_info_size_bytes(names->source) : 0;
}

static DebugFile find_debug(const FileNames *names, const ElfFile *binary)
{
    if (binary != NULL && elf_file_has_dwarf(binary))
        return (DebugFile){0};
    return finder_find_debug(names->context.finder, image_module(names->image), names->image,
                             binary);
}

/* NULL where there is no debug file. */
static Image *image_of_debug_file(const FileNames *names, const DebugFile *debug)
{
    return debug->file != NULL ? image_new_debug_file(names->image, debug->path, debug->file)
                               : NULL;
}

static void finish_table(const FileNames *names, SymbolTable *table)
{
    symbol_table_finish(table);
    if (table->incomplete)
        image_add_notice(names->image,
                         "its symbols exceed the memory allowed for them, so some have no name");
}

static void load_symbols(FileNames *names)
{
    g_autoptr(ElfFile) binary = image_open_elf(names->image);
    g_auto(DebugFile) debug = find_debug(names, binary);
    const ElfFile *best = debug.file != NULL ? debug.file : binary;
    names->awaited_id = g_steal_pointer(&debug.awaited_id);
    names->readable = best != NULL;
    names->has_source = best != NULL && elf_file_has_dwarf(best);
    names->is_go = binary != NULL && elf_file_section(binary, ".go.buildinfo") != NULL;
    names->functions = symbol_table_new();
    names->stubs = symbol_table_new();

    g_autoptr(Image) debug_image = image_of_debug_file(names, &debug);
    const bool complete =
        (debug.file != NULL && elf_symbols_add(names->functions, debug.file, debug_image)) ||
        (binary != NULL && elf_symbols_add(names->functions, binary, names->image));
    if (!complete && binary != NULL)
        elf_symbols_add_mini(names->functions, binary);
    finish_table(names, names->functions);
    symbol_suffixes_add(names->functions, names->is_go ? SYMBOLS_GO : SYMBOLS_ELF);
    if (binary != NULL)
        plt_symbols_add(names->stubs, binary, names->functions);
    if (binary != NULL && image_module(names->image)->kind == MODULE_VDSO)
        vdso_symbols_add(names->stubs, binary, names->functions, names->image);
    symbol_table_finish(names->stubs);
}

static void load_source(FileNames *names)
{
    g_autoptr(ElfFile) binary = image_open_elf(names->image);
    g_auto(DebugFile) debug = find_debug(names, binary);
    const ElfFile *file = debug.file != NULL ? debug.file : binary;
    if (file == NULL)
        return;
    const char *path = debug.file != NULL ? debug.path : image_module(names->image)->path;
    names->has_source = false;
    g_auto(DebugFile) shared = finder_find_shared(names->context.finder, names->image, file, path);
    if (shared.awaited_id != NULL) {
        g_free(names->awaited_id);
        names->awaited_id = g_steal_pointer(&shared.awaited_id);
        return;
    }
    names->source = debug_info_new(&names->context, file, shared.file);
    names->has_source = names->source != NULL;
}

static bool find_range(FileNames *names, uint64_t address, AddressRange *range)
{
    AddressRange *recent = &names->recent_ranges[(address >> RECENT_RANGE_SHIFT) % RECENT_RANGES];
    const bool found = address_range_holds(*recent, address) ||
                       image_function_range(names->image, address, recent);
    *range = *recent;
    return found;
}

/* A symbol without a size must not swallow a nameless function that follows it. */
static bool find_function(FileNames *names, uint64_t address, Symbol *symbol)
{
    if (!symbol_table_find(names->functions, address, symbol))
        return false;
    AddressRange range;
    return !symbol->open_ended || !find_range(names, address, &range) ||
           range.start <= symbol->start;
}

/* Stripping leaves the tables that the program itself needs: Go's, and those for unwinding. */
static void place_without_symbol(FileNames *names, uint64_t address, NamingBuilder *builder)
{
    AddressRange range;
    g_autofree char *go_function = image_go_function(names->image, address, &range);
    if (go_function != NULL) {
        const Symbol symbol = {.start = range.start, .size_bytes = range.end - range.start};
        naming_set_function(builder, &symbol, go_function);
    } else if (find_range(names, address, &range)) {
        builder->naming.function_start = range.start;
        builder->naming.function_size = range.end - range.start;
    }
}

static bool name_variable(FileNames *names, uint64_t address, NamingBuilder *builder)
{
    if (names->variables == NULL) {
        g_autoptr(ElfFile) binary = image_open_elf(names->image);
        g_auto(DebugFile) debug = find_debug(names, binary);
        g_autoptr(Image) debug_image = image_of_debug_file(names, &debug);
        names->variables = symbol_table_new();
        if ((debug.file == NULL || !elf_variables_add(names->variables, debug.file, debug_image)) &&
            binary != NULL)
            elf_variables_add(names->variables, binary, names->image);
        finish_table(names, names->variables);
    }
    Symbol symbol;
    if (!symbol_table_find(names->variables, address, &symbol))
        return false;
    g_autofree char *name = (names->is_go ? plain_name_go : plain_name)(symbol.name);
    naming_set_function(builder, &symbol, name);
    return true;
}

static NextLookup find(FileNames *names, uint64_t address, Detail detail, NamingBuilder *builder)
{
    if (names->awaited_id != NULL && !finder_awaits(names->context.finder, names->awaited_id))
        unload(names);
    if (names->functions == NULL)
        load_symbols(names);
    naming_reset(builder, names->readable ? NAME_STRIPPED : NAME_UNREADABLE);

    Symbol symbol;
    const bool is_stub = symbol_table_find(names->stubs, address, &symbol);
    if (is_stub || find_function(names, address, &symbol)) {
        g_autofree char *function = symbol_unique_name(names->functions, &symbol);
        naming_set_function(builder, &symbol, function);
        builder->plain_bytes = strlen(function) - strlen(symbol_suffix(names->functions, &symbol));
    } else {
        place_without_symbol(names, address, builder);
        if (builder->naming.function_size == 0 &&
            (name_variable(names, address, builder) || image_holds_data(names->image, address)))
            return names->awaited_id != NULL ? LOOKUP_RETRY : LOOKUP_NONE;
    }
    if (is_stub)
        return LOOKUP_NONE;
    if (names->has_source && detail == DETAIL_FUNCTION)
        return LOOKUP_REFINE;

    if (names->has_source && names->source == NULL)
        load_source(names);
    if (names->source != NULL)
        debug_info_refine(names->source, address, builder);
    return names->awaited_id != NULL ? LOOKUP_RETRY : LOOKUP_NONE;
}

/* A file that is out of reach may come back, as when the next container of its kind starts. */
NextLookup file_names_find(FileNames *names, uint64_t address, Detail detail,
                           NamingBuilder *builder)
{
    const uint32_t missed = image_missed_reads(names->image);
    const NextLookup next = find(names, address, detail, builder);
    if (builder->naming.state != NAME_FOUND && image_missed_reads(names->image) != missed)
        builder->naming.state = NAME_UNREADABLE;
    if (!names->readable && names->awaited_id == NULL)
        unload(names);
    return next;
}

bool file_names_search(FileNames *names, const char *name, AddressRange *range)
{
    if (names->functions == NULL)
        load_symbols(names);
    *range = (AddressRange){0};
    Symbol symbol;
    for (uint32_t i = 0; symbol_table_at(names->functions, i, &symbol); i++) {
        if (symbol.size_bytes <= range->end - range->start)
            continue;
        g_autofree char *plain = (names->is_go ? plain_name_go : plain_name)(symbol.name);
        g_autofree char *whole = g_strconcat(plain, symbol_suffix(names->functions, &symbol), NULL);
        if (strcmp(plain, name) == 0 || strcmp(whole, name) == 0)
            *range = (AddressRange){symbol.start, symbol.start + symbol.size_bytes};
    }
    return range->end != 0;
}

#include "symbol_suffixes.h"

#include <string.h>

#include "plain_name.h"
#include "suffixes.h"

/*
 * Finding a fragment's function compares it with every symbol of its name. With more symbols than
 * this, a fragment counts as a function of its own.
 */
#define MAX_OWNER_CANDIDATES 1024

typedef struct {
    uint32_t hash; /* of the plain name */
    uint32_t index;
} NameKey;

/* One of several symbols whose plain names have one hash. */
typedef struct {
    Definition definition;
    bool global;
    bool fragment;
    bool may_be_global; /* a fragment is a local symbol even where its function is not */
} SymbolDefinition;

static char *plain_name_of(SymbolsKind kind, const char *symbol)
{
    if (kind == SYMBOLS_GO)
        return plain_name_go(symbol);
    if (kind == SYMBOLS_ELF)
        return plain_name(symbol);
    g_autofree char *without_module = g_strndup(symbol, strcspn(symbol, "\t"));
    return plain_name(without_module);
}

/* The kernel's modules are shown apart already, so a name has to be unique only within each. */
static char *scoped_name(SymbolsKind kind, const char *symbol)
{
    g_autofree char *plain = plain_name_of(kind, symbol);
    const char *module = kind == SYMBOLS_KERNEL ? strchr(symbol, '\t') : NULL;
    return module != NULL ? g_strconcat(plain, module, NULL) : g_steal_pointer(&plain);
}

/* Link-time optimisation merges source files, and numbers the static functions that then clash. */
static uint64_t number_from_linker(const char *symbol)
{
    static const char *const marks[] = {".lto_priv.", ".__uniq.", ".llvm.", "."};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *mark = strstr(symbol, marks[i]);
        if (mark != NULL && g_ascii_isdigit(mark[strlen(marks[i])]))
            return 1 + g_ascii_strtoull(mark + strlen(marks[i]), NULL, 10) % UINT32_MAX;
    }
    return 0;
}

/* C++ marks a static function with an L before its name. */
static bool is_mangled_as_internal(const char *symbol, const char *plain)
{
    const char *colon = memrchr(plain, ':', strcspn(plain, "<"));
    const char *own = colon != NULL ? colon + 1 : plain;
    const int length = (int)strcspn(own, "<");
    g_autofree char *marked = g_strdup_printf("L%d%.*s", length, length, own);
    return strstr(symbol, marked) != NULL || strstr(symbol, "_GLOBAL__N") != NULL;
}

static SymbolDefinition candidate_of(const SymbolTable *table, SymbolsKind kind,
                                     const Symbol *symbol)
{
    const char *name = symbol->name;
    SymbolDefinition candidate = {{.name = scoped_name(kind, name), .key = symbol->start},
                                  .global = true};
    Definition *definition = &candidate.definition;
    if (kind == SYMBOLS_GO && strchr(name, '.') != NULL)
        return candidate;
    /* Rust's paths are unique but for closures. Instances of a generic function stay together. */
    if (symbol_is_rust(name)) {
        if (g_str_has_suffix(definition->name, "{{closure}}"))
            definition->place = symbol->start;
        return candidate;
    }
    definition->parameters = plain_parameters(name);
    candidate.fragment = symbol_is_fragment(name);
    if (kind == SYMBOLS_KERNEL) {
        candidate.global = !symbol->local;
        candidate.may_be_global = true;
        definition->place = candidate.global || candidate.fragment ? 0 : symbol->start;
        return candidate;
    }
    const uint64_t number = number_from_linker(name);
    const char *file = symbol_table_file(table, symbol->file_id);
    candidate.global = symbol->file_id == 0 && number == 0;
    candidate.may_be_global = number == 0 && (definition->parameters == NULL ||
                                              !is_mangled_as_internal(name, definition->name));
    definition->file = file[0] != '\0' && file[0] != '<' ? g_strdup(file) : NULL;
    definition->place = number != 0 ? number << 32 : symbol->file_id;
    return candidate;
}

/* How unlikely it is that the fragment came from this function. UINT64_MAX rules it out. */
static uint64_t distance(SymbolsKind kind, const SymbolDefinition *fragment,
                         const SymbolDefinition *function)
{
    const Definition *a = &fragment->definition;
    const Definition *b = &function->definition;
    if (function->fragment || strcmp(a->name, b->name) != 0 ||
        g_strcmp0(a->parameters, b->parameters) != 0)
        return UINT64_MAX;
    /* The code of one object file lies together. */
    if (kind == SYMBOLS_KERNEL)
        return MAX(a->key, b->key) - MIN(a->key, b->key);
    if (!function->global)
        return a->place == b->place ? 0 : UINT64_MAX;
    return fragment->may_be_global ? 1 : UINT64_MAX;
}

/* Makes "grow.cold" or "grow.part.0" the same definition as the "grow" that it came from. */
static void join_owner(SymbolsKind kind, SymbolDefinition *fragment, const GArray *candidates)
{
    const SymbolDefinition *owner = NULL;
    uint64_t least = UINT64_MAX;
    for (guint i = 0; i < candidates->len && candidates->len <= MAX_OWNER_CANDIDATES; i++) {
        const SymbolDefinition *candidate = &g_array_index(candidates, SymbolDefinition, i);
        const uint64_t away = distance(kind, fragment, candidate);
        if (away < least) {
            least = away;
            owner = candidate;
        }
    }
    /* Of an inline C++ function, each file may have kept only a specialised copy. */
    Definition *definition = &fragment->definition;
    if (owner == NULL && !(fragment->may_be_global && definition->parameters != NULL))
        return;
    g_free(definition->file);
    definition->file = owner != NULL ? g_strdup(owner->definition.file) : NULL;
    definition->place = owner != NULL ? owner->definition.place : 0;
}

static void disambiguate(SymbolTable *table, const NameKey *keys, uint32_t count)
{
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(SymbolDefinition));
    Symbol symbol;
    for (uint32_t i = 0; i < count && symbol_table_at(table, keys[i].index, &symbol); i++) {
        const SymbolDefinition candidate = candidate_of(table, table->kind, &symbol);
        g_array_append_val(candidates, candidate);
    }
    g_autoptr(GArray) definitions = definitions_new();
    for (guint i = 0; i < candidates->len; i++) {
        SymbolDefinition *candidate = &g_array_index(candidates, SymbolDefinition, i);
        if (candidate->fragment)
            join_owner(table->kind, candidate, candidates);
        g_array_append_val(definitions, candidate->definition);
    }
    definitions_disambiguate(definitions, table->suffixes);
}

static int compare_keys(const void *left, const void *right)
{
    const NameKey *a = left;
    const NameKey *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

void symbol_suffixes_add(SymbolTable *table, SymbolsKind kind)
{
    table->kind = kind;
    table->suffixes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(NameKey));
    Symbol symbol;
    for (uint32_t i = 0; symbol_table_at(table, i, &symbol); i++) {
        g_autofree char *name = scoped_name(kind, symbol.name);
        const NameKey key = {g_str_hash(name), i};
        if (name[0] != '\0')
            g_array_append_val(keys, key);
    }
    g_array_sort(keys, compare_keys);
    const NameKey *sorted = (const void *)keys->data;
    for (uint32_t first = 0, end = 0; first < keys->len; first = end) {
        while (end < keys->len && sorted[end].hash == sorted[first].hash)
            end++;
        if (end - first > 1)
            disambiguate(table, sorted + first, end - first);
    }
}

const char *symbol_suffix(const SymbolTable *table, const Symbol *symbol)
{
    const char *suffix = g_hash_table_lookup(table->suffixes, GSIZE_TO_POINTER(symbol->start));
    return suffix != NULL ? suffix : "";
}

char *symbol_unique_name(const SymbolTable *table, const Symbol *symbol)
{
    g_autofree char *plain = plain_name_of(table->kind, symbol->name);
    return g_strconcat(plain, symbol_suffix(table, symbol), NULL);
}

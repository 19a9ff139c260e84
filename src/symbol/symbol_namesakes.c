#include "symbol_namesakes.h"

#include <string.h>

#include "namesakes.h"
#include "plain_name.h"

/* Each fragment is compared with each symbol of its name. Among more, it stands for itself. */
#define MAX_OWNER_CANDIDATES 1024

struct SymbolNamesakes {
    SymbolsKind kind;
    GHashTable *suffixes; /* by a symbol's start */
};

typedef struct {
    uint32_t hash; /* of the plain name */
    uint32_t index;
} Key;

/* One of several symbols whose plain names have one hash. */
typedef struct {
    Definition definition;
    bool global;
    bool fragment;
    bool may_be_global; /* a fragment is a local symbol even where its function is not */
} Member;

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

static Member member_of(const SymbolTable *table, SymbolsKind kind, const Symbol *symbol)
{
    const char *name = symbol->name;
    Member member = {{.name = scoped_name(kind, name), .key = symbol->start}, .global = true};
    Definition *definition = &member.definition;
    if (kind == SYMBOLS_GO && strchr(name, '.') != NULL)
        return member;
    /* Rust's paths are unique but for closures. Instances of a generic function stay together. */
    if (symbol_is_rust(name)) {
        if (g_str_has_suffix(definition->name, "{{closure}}"))
            definition->place = symbol->start;
        return member;
    }
    definition->parameters = plain_parameters(name);
    member.fragment = symbol_is_fragment(name);
    if (kind == SYMBOLS_KERNEL) {
        member.global = !symbol->local;
        member.may_be_global = true;
        definition->place = member.global || member.fragment ? 0 : symbol->start;
        return member;
    }
    const uint64_t number = number_from_linker(name);
    const char *file = symbol_table_file(table, symbol->file_id);
    member.global = symbol->file_id == 0 && number == 0;
    member.may_be_global = number == 0 && (definition->parameters == NULL ||
                                           !is_mangled_as_internal(name, definition->name));
    definition->file = file[0] != '\0' && file[0] != '<' ? g_strdup(file) : NULL;
    definition->place = number != 0 ? number << 32 : symbol->file_id;
    return member;
}

/* How unlikely it is that the fragment came from this function. UINT64_MAX rules it out. */
static uint64_t distance(SymbolsKind kind, const Member *fragment, const Member *function)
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
static void join_owner(SymbolsKind kind, Member *fragment, const GArray *members)
{
    const Member *owner = NULL;
    uint64_t least = UINT64_MAX;
    for (guint i = 0; i < members->len && members->len <= MAX_OWNER_CANDIDATES; i++) {
        const Member *member = &g_array_index(members, Member, i);
        const uint64_t away = distance(kind, fragment, member);
        if (away < least) {
            least = away;
            owner = member;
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

static void tell_apart(SymbolNamesakes *namesakes, const SymbolTable *table, const Key *keys,
                       uint32_t count)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(Member));
    Symbol symbol;
    for (uint32_t i = 0; i < count && symbol_table_at(table, keys[i].index, &symbol); i++) {
        const Member member = member_of(table, namesakes->kind, &symbol);
        g_array_append_val(members, member);
    }
    g_autoptr(GArray) definitions = definitions_new();
    for (guint i = 0; i < members->len; i++) {
        Member *member = &g_array_index(members, Member, i);
        if (member->fragment)
            join_owner(namesakes->kind, member, members);
        g_array_append_val(definitions, member->definition);
    }
    definitions_tell_apart(definitions);
    for (guint i = 0; i < definitions->len; i++) {
        Definition *definition = &g_array_index(definitions, Definition, i);
        if (definition->suffix != NULL)
            g_hash_table_insert(namesakes->suffixes, GSIZE_TO_POINTER(definition->key),
                                g_steal_pointer(&definition->suffix));
    }
}

static int compare_keys(const void *left, const void *right)
{
    const Key *a = left;
    const Key *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

SymbolNamesakes *symbol_namesakes_new(const SymbolTable *table, SymbolsKind kind)
{
    SymbolNamesakes *namesakes = g_new(SymbolNamesakes, 1);
    *namesakes = (SymbolNamesakes){kind, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(Key));
    Symbol symbol;
    for (uint32_t i = 0; symbol_table_at(table, i, &symbol); i++) {
        g_autofree char *name = scoped_name(kind, symbol.name);
        const Key key = {g_str_hash(name), i};
        if (name[0] != '\0')
            g_array_append_val(keys, key);
    }
    g_array_sort(keys, compare_keys);
    const Key *sorted = (const void *)keys->data;
    for (uint32_t first = 0, end = 0; first < keys->len; first = end) {
        while (end < keys->len && sorted[end].hash == sorted[first].hash)
            end++;
        if (end - first > 1)
            tell_apart(namesakes, table, sorted + first, end - first);
    }
    return namesakes;
}

void symbol_namesakes_free(SymbolNamesakes *namesakes)
{
    if (namesakes == NULL)
        return;
    g_hash_table_unref(namesakes->suffixes);
    g_free(namesakes);
}

const char *symbol_namesakes_suffix(const SymbolNamesakes *namesakes, const Symbol *symbol)
{
    const char *suffix = g_hash_table_lookup(namesakes->suffixes, GSIZE_TO_POINTER(symbol->start));
    return suffix != NULL ? suffix : "";
}

char *symbol_namesakes_name(const SymbolNamesakes *namesakes, const Symbol *symbol)
{
    g_autofree char *plain = plain_name_of(namesakes->kind, symbol->name);
    return g_strconcat(plain, symbol_namesakes_suffix(namesakes, symbol), NULL);
}

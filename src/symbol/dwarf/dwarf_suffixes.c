#include "dwarf_suffixes.h"

#include <dwarf.h>
#include <string.h>

#include "../tables/plain_name.h"
#include "../tables/suffixes.h"
#include "drilltop/base/search.h"
#include "parameters.h"

/*
 * Learning a definition's file makes libdw load its unit's whole line table. So where more than
 * this many agree in name, line and column, they are taken to come from one header.
 */
#define MAX_FILES_COMPARED 8
#define MAX_LINKS 16

typedef struct {
    void *address; /* of the DIE */
    Dwarf_CU *unit;
    uint32_t hash; /* of its name without any scope */
    bool settled;
} FunctionDie;

struct DwarfSuffixes {
    Units *units;
    GArray *entries;
    GHashTable *walked; /* of Dwarf_CU */
    GHashTable *by_die; /* the suffixes, by a DIE's address */
};

void dwarf_suffixes_free(DwarfSuffixes *suffixes)
{
    if (suffixes == NULL)
        return;
    g_array_unref(suffixes->entries);
    g_hash_table_unref(suffixes->walked);
    g_hash_table_unref(suffixes->by_die);
    g_free(suffixes);
}

size_t dwarf_suffixes_size_bytes(const DwarfSuffixes *suffixes)
{
    return suffixes->entries->len * sizeof(FunctionDie);
}

/* Rust's "{closure#0}" and "{async_block#1}" are all "{{closure}}" in their linkage names. */
static uint32_t hash_of(const char *name)
{
    return g_str_hash(name[0] == '{' ? "{" : name);
}

static void add_function(DwarfSuffixes *suffixes, Dwarf_Die *die)
{
    if (dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_abstract_origin))
        return;
    const char *name = dwarf_diename(die);
    if (name != NULL)
        g_array_append_vals(suffixes->entries, &(FunctionDie){die->addr, die->cu, hash_of(name)},
                            1);
}

/* `reached` keeps a forged sibling link from making the walk visit anything twice. */
static void walk(DwarfSuffixes *suffixes, Dwarf_Die *parent, Dwarf_Off *reached, uint32_t depth)
{
    Dwarf_Die die;
    if (depth >= UNIT_MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_dieoffset(&die) <= *reached)
            return;
        *reached = dwarf_dieoffset(&die);
        const int tag = dwarf_tag(&die);
        Dwarf_Die unit;
        if (tag == DW_TAG_subprogram)
            add_function(suffixes, &die);
        if (tag == DW_TAG_imported_unit && die_follow(&die, DW_AT_import, &unit) &&
            g_hash_table_add(suffixes->walked, unit.cu))
            walk(suffixes, &unit, &(Dwarf_Off){0}, depth + 1);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
                 tag == DW_TAG_structure_type || tag == DW_TAG_lexical_block ||
                 (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration)))
            walk(suffixes, &die, reached, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void add_unit(Dwarf_Die *unit, void *user)
{
    DwarfSuffixes *suffixes = user;
    /* Go's names are unique as they are. */
    if (dwarf_srclang(unit) != DW_LANG_Go && g_hash_table_add(suffixes->walked, unit->cu))
        walk(suffixes, unit, &(Dwarf_Off){0}, 0);
}

static int compare_hashes(const void *left, const void *right)
{
    const FunctionDie *a = left;
    const FunctionDie *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

DwarfSuffixes *dwarf_suffixes_new(Units *units)
{
    DwarfSuffixes *suffixes = g_new(DwarfSuffixes, 1);
    *suffixes = (DwarfSuffixes){units, g_array_new(false, false, sizeof(FunctionDie)),
                                g_hash_table_new(NULL, NULL),
                                g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    units_visit(units, add_unit, suffixes);
    g_array_sort(suffixes->entries, compare_hashes);
    return suffixes;
}

/*
 * The DIE that has the function's source position. For a lambda, gcc puts it on the type of `this`.
 */
static Dwarf_Die placed_die(Dwarf_Die *function)
{
    Dwarf_Die die;
    if (dwarf_hasattr_integrate(function, DW_AT_decl_line) ||
        !die_follow(function, DW_AT_object_pointer, &die))
        return *function;
    for (uint32_t i = 0; i < MAX_LINKS && die_follow(&die, DW_AT_type, &die); i++)
        continue;
    return die;
}

static uint32_t number_of(Dwarf_Die *die, uint32_t name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return (uint32_t)number;
}

/* dwarf_decl_file() of libdw 0.188 refuses file 0, which in DWARF 5 is the unit's own. */
static char *declaring_file(Units *units, Dwarf_Die *function)
{
    Dwarf_Die die = placed_die(function);
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_file, &attribute), &number) != 0 ||
        dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) == NULL ||
        !units_load_lines(units, &unit) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    const char *path = dwarf_filesrc(files, number, NULL, NULL);
    const char *folder = die_text(&unit, DW_AT_comp_dir);
    if (path == NULL)
        return NULL;
    /* A path in the unit's own folder already starts with that folder. */
    const bool whole = folder == NULL || (folder[0] != '/' && g_str_has_prefix(path, folder));
    g_autofree char *base = g_build_filename("/", whole ? "" : folder, NULL);
    return g_canonicalize_filename(path, base);
}

static bool is_cxx(Dwarf_Die *die)
{
    Dwarf_Die unit;
    const int language = dwarf_diecu(die, &unit, NULL, NULL) != NULL ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static Dwarf_Die die_of(const FunctionDie *entry)
{
    return (Dwarf_Die){.addr = entry->address, .cu = entry->unit};
}

static bool is_rust_closure(const char *name)
{
    return g_str_has_suffix(name, "{{closure}}");
}

/* Fills in all but `file`. A `place` of 0 means that a program can have only one such function. */
static Definition define(Dwarf_Die *die, const char *name)
{
    const char *linkage = die_text(die, DW_AT_linkage_name);
    Definition definition = {.name = g_strdup(name)};
    bool unique = dwarf_hasattr_integrate(die, DW_AT_external);
    if (linkage != NULL && symbol_is_rust(linkage))
        unique = !is_rust_closure(name);
    else if (linkage != NULL)
        definition.parameters = plain_parameters(linkage);
    else if (is_cxx(die))
        definition.parameters = dwarf_parameters(die);
    Dwarf_Die placed = placed_die(die);
    if (!unique)
        definition.place = (uint64_t)number_of(&placed, DW_AT_decl_line) << 32 |
                           (number_of(&placed, DW_AT_decl_column) + UINT64_C(1));
    return definition;
}

static int compare_places(const void *left, const void *right)
{
    const Definition *a = left;
    const Definition *b = right;
    const int order = strcmp(a->name, b->name);
    return order != 0 ? order : (a->place > b->place) - (a->place < b->place);
}

static void find_files(Units *units, GArray *definitions, const FunctionDie *entries)
{
    g_array_sort(definitions, compare_places);
    Definition *all = (void *)definitions->data;
    for (guint first = 0, end = 0; first < definitions->len; first = end) {
        while (end < definitions->len && compare_places(&all[first], &all[end]) == 0)
            end++;
        const bool alone = (first == 0 || strcmp(all[first - 1].name, all[first].name) != 0) &&
                           (end == definitions->len || strcmp(all[end].name, all[first].name) != 0);
        const bool one_header = end - first > MAX_FILES_COMPARED;
        /* Closures of one name lie in one function, and so in one file. */
        if (all[first].place == 0 || is_rust_closure(all[first].name) ||
            (alone && (one_header || end - first == 1)))
            continue;
        for (guint i = first; i < end; i++) {
            Dwarf_Die die = die_of(&entries[all[i].key]);
            all[i].file =
                one_header && i > first ? g_strdup(all[first].file) : declaring_file(units, &die);
        }
    }
}

static void disambiguate(DwarfSuffixes *suffixes, const FunctionDie *entries, uint32_t count)
{
    g_autoptr(GArray) definitions = definitions_new();
    for (uint32_t i = 0; i < count; i++) {
        Dwarf_Die die = die_of(&entries[i]);
        /* Qualifying a name would index its whole unit, for nothing in C. */
        const bool is_flat = !is_cxx(&die) && !dwarf_hasattr_integrate(&die, DW_AT_linkage_name);
        const char *name =
            is_flat ? dwarf_diename(&die) : units_function_name(suffixes->units, &die);
        if (name == NULL)
            continue;
        Definition definition = define(&die, name);
        definition.key = i;
        g_array_append_val(definitions, definition);
    }
    find_files(suffixes->units, definitions, entries);
    for (guint i = 0; i < definitions->len; i++) {
        Definition *definition = &g_array_index(definitions, Definition, i);
        definition->key = GPOINTER_TO_SIZE(entries[definition->key].address);
    }
    definitions_disambiguate(definitions, suffixes->by_die);
}

const char *dwarf_suffixes_suffix(DwarfSuffixes *suffixes, Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    if (name == NULL || !g_hash_table_contains(suffixes->walked, die->cu))
        return NULL;
    FunctionDie *entries = (void *)suffixes->entries->data;
    const uint32_t hash = hash_of(name);
    const uint32_t first = SEARCH_FIRST(i, 0, suffixes->entries->len, entries[i].hash >= hash);
    const uint32_t end = SEARCH_FIRST(i, first, suffixes->entries->len, entries[i].hash > hash);
    if (end - first > 1 && !entries[first].settled) {
        entries[first].settled = true;
        disambiguate(suffixes, entries + first, end - first);
    }
    Dwarf_Die origin = *die;
    for (uint32_t i = 0; i < MAX_LINKS && die_follow(&origin, DW_AT_abstract_origin, &origin); i++)
        continue;
    const char *suffix = g_hash_table_lookup(suffixes->by_die, origin.addr);
    return suffix != NULL ? suffix : "";
}

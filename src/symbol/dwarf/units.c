#include "units.h"

#include <dwarf.h>
#include <string.h>

#include "../tables/plain_name.h"
#include "range_index.h"
#include "split_units.h"

/* What libdw keeps for each unit that it has passed, and for each row of a line table. */
#define LIBDW_UNIT_BYTES 1200
#define LIBDW_LINE_BYTES 48
/* About what libdw takes, while it decodes and sorts a line table, for each of its bytes. */
#define LIBDW_LINE_GROWTH 32
#define MAX_LINKS 16
#define MAX_SPLIT_UNITS_VISITED 32

struct Units {
    const DwarfContext *context;
    const DwarfSections *sections;
    SplitUnits *split;
    GHashTable *by_code; /* the Dwarf_CU of each of `dies` that was needed, to one of `indexes` */
    GArray *dies;        /* of Dwarf_Die, one for each unit with code */
    GArray *ranges;      /* addresses to positions in `dies` */
    GHashTable *indexes; /* Dwarf_CU to UnitIndex */
    GHashTable *names;   /* the address of a declaration's DIE to its name */
    GHashTable *with_lines; /* each Dwarf_CU whose line table is loaded */
    uint32_t count;
    size_t size_bytes;
};

/* The units' own ranges are read, since clang writes no .debug_aranges unless it is told to. */
Units *units_new(const DwarfContext *context, const DwarfSections *sections)
{
    Units *units = g_new0(Units, 1);
    units->dies = g_array_new(false, false, sizeof(Dwarf_Die));
    units->context = context;
    units->sections = sections;
    units->split = split_units_new(context, sections, units->dies);
    units->by_code = g_hash_table_new(NULL, NULL);
    units->with_lines = g_hash_table_new(NULL, NULL);
    units->ranges = range_index_new();
    units->indexes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)unit_index_free);
    units->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    /* The last argument stays NULL: asked for a split unit, libdw opens any path it is given. */
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(sections->dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
        const uint32_t range_count = units->ranges->len;
        if (die.addr != NULL)
            die_index_ranges(&die, 0, units->ranges, units->dies->len);
        if (units->ranges->len > range_count)
            g_array_append_val(units->dies, die);
        units->count++;
        units->size_bytes += LIBDW_UNIT_BYTES;
        if (units->size_bytes > context->budget->file_bytes &&
            !dwarf_context_allows_file(context, units->size_bytes))
            break;
    }
    range_index_finish(units->ranges);
    return units;
}

void units_free(Units *units)
{
    if (units == NULL)
        return;
    g_array_unref(units->dies);
    g_array_unref(units->ranges);
    g_hash_table_unref(units->indexes);
    g_hash_table_unref(units->names);
    g_hash_table_unref(units->with_lines);
    g_hash_table_unref(units->by_code);
    split_units_free(units->split);
    g_free(units);
}

size_t units_size_bytes(const Units *units)
{
    return units->size_bytes + split_units_size_bytes(units->split);
}

static UnitIndex *index_of(Units *units, Dwarf_Die *unit, uint64_t base_address)
{
    UnitIndex *index = g_hash_table_lookup(units->indexes, unit->cu);
    if (index == NULL) {
        index = unit_index_new(unit, base_address);
        g_hash_table_insert(units->indexes, unit->cu, index);
        units->size_bytes += unit_index_size_bytes(index);
        if (unit_index_is_full(index))
            image_add_notice(units->context->image,
                             "a unit of its DWARF has too many address ranges, so some inlined "
                             "functions are missing");
    }
    return index;
}

static uint64_t line_table_bytes(const Units *units, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return 0;
    Cursor table = dwarf_sections_cursor(units->sections, SECTION_LINE);
    cursor_take(&table, offset);
    uint64_t size_bytes = cursor_u32(&table);
    if (size_bytes == DWARF3_LENGTH_64_BIT)
        size_bytes = cursor_u64(&table);
    return MIN(size_bytes, cursor_left(&table));
}

bool units_load_lines(Units *units, Dwarf_Die *unit)
{
    if (g_hash_table_contains(units->with_lines, unit->cu))
        return true;
    if (!dwarf_context_allows(units->context, line_table_bytes(units, unit) * LIBDW_LINE_GROWTH))
        return false;
    Dwarf_Lines *lines = NULL;
    size_t line_count = 0;
    if (dwarf_getsrclines(unit, &lines, &line_count) == 0)
        units->size_bytes += line_count * LIBDW_LINE_BYTES;
    g_hash_table_add(units->with_lines, unit->cu);
    return true;
}

static UnitIndex *load_unit(Units *units, Dwarf_Die *unit)
{
    if (!units_load_lines(units, unit))
        return NULL;
    SplitUnit split;
    UnitIndex *index = split_units_load(units->split, unit, &split)
                           ? index_of(units, &split.die, split.base_address)
                           : index_of(units, unit, 0);
    g_hash_table_insert(units->by_code, unit->cu, index);
    return index;
}

const UnitIndex *units_find(Units *units, uint64_t address, Dwarf_Die *unit)
{
    const IndexedRange *range = range_index_find(units->ranges, address);
    if (range == NULL)
        return NULL;
    /* Every unit that had a copy of a C++ inline function claims it. The linker kept the first. */
    for (const IndexedRange *outer = range; outer != NULL && outer->start == range->start;
         outer = range_index_outer(units->ranges, outer, address))
        range = outer;
    *unit = g_array_index(units->dies, Dwarf_Die, range->value);
    const UnitIndex *index = g_hash_table_lookup(units->by_code, unit->cu);
    return index != NULL ? index : load_unit(units, unit);
}

void units_visit(Units *units, void (*visit)(Dwarf_Die *unit, void *user), void *user)
{
    Dwarf_Die die;
    uint8_t type = 0;
    /* Stop where units_new did, which may have run out of memory before the last unit. */
    uint32_t left = units->count;
    for (Dwarf_CU *cu = NULL; left-- > 0 && dwarf_get_units(units->sections->dwarf, cu, &cu, NULL,
                                                            &type, &die, NULL) == 0;) {
        if (die.addr == NULL)
            continue;
        if (type != DW_UT_skeleton) {
            visit(&die, user);
        } else if (units->dies->len <= MAX_SPLIT_UNITS_VISITED) {
            UnitIndex *index = load_unit(units, &die);
            if (index != NULL)
                visit(&index->unit, user);
        }
    }
}

const char *die_text(Dwarf_Die *die, uint32_t name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

bool die_follow(Dwarf_Die *die, uint32_t link, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    Dwarf_Die found;
    if (dwarf_formref_die(dwarf_attr(die, link, &attribute), &found) == NULL)
        return false;
    *target = found;
    return true;
}

static Dwarf_Die declaration_of(const Dwarf_Die *die)
{
    Dwarf_Die declaration = *die;
    for (uint32_t i = 0; i < MAX_LINKS; i++) {
        if (!die_follow(&declaration, DW_AT_abstract_origin, &declaration) &&
            !die_follow(&declaration, DW_AT_specification, &declaration))
            break;
    }
    return declaration;
}

/* Linkage names in C are left aside: they are internal aliases, such as glibc's __GI_strlen. */
static char *demangled_name(Dwarf_Die *die)
{
    const char *linkage = die_text(die, DW_AT_linkage_name);
    if (linkage == NULL)
        linkage = die_text(die, DW_AT_MIPS_linkage_name);
    const bool mangled =
        linkage != NULL && (g_str_has_prefix(linkage, "_Z") || g_str_has_prefix(linkage, "_R"));
    return mangled ? plain_name(linkage) : NULL;
}

static const char *scope_name(Dwarf_Die *scope)
{
    const char *name = die_text(scope, DW_AT_name);
    if (name != NULL)
        return name;
    return dwarf_tag(scope) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
}

/* gcc gives no linkage name to a function that other files cannot call, so it is put together. */
static char *qualified_name(Units *units, Dwarf_Die *die)
{
    const char *own = die_text(die, DW_AT_name);
    if (own == NULL)
        return NULL;
    GString *name = g_string_new(own);
    Dwarf_Die scope = declaration_of(die);
    Dwarf_Die unit;
    Dwarf_Die parent;
    while (name->len < PLAIN_NAME_MAX_BYTES && dwarf_diecu(&scope, &unit, NULL, NULL) != NULL &&
           unit_index_parent(index_of(units, &unit, 0), &scope, &parent)) {
        g_autofree char *whole =
            dwarf_tag(&parent) == DW_TAG_subprogram ? demangled_name(&parent) : NULL;
        g_string_prepend(name, "::");
        g_string_prepend(name, whole != NULL ? whole : scope_name(&parent));
        if (whole != NULL)
            break;
        scope = declaration_of(&parent);
    }
    g_string_truncate(name, PLAIN_NAME_MAX_BYTES);
    return g_string_free(name, false);
}

const char *units_function_name(Units *units, Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    die_follow(&origin, DW_AT_abstract_origin, &origin);
    char *name = g_hash_table_lookup(units->names, origin.addr);
    if (name != NULL)
        return name;
    name = demangled_name(die);
    if (name == NULL)
        name = qualified_name(units, die);
    if (name != NULL) {
        g_hash_table_insert(units->names, origin.addr, name);
        units->size_bytes += strlen(name);
    }
    return name;
}

#include "split_units.h"

#include <dwarf.h>

#include "drilltop/image/section.h"

/* What libdw keeps for each Dwarf handle, roughly. */
#define LIBDW_HANDLE_BYTES (16 << 10)

struct SplitUnits {
    const DwarfContext *context;
    const DwarfSections *program;
    const GArray *skeletons;
    GPtrArray *joined; /* of DwarfSections, one for each unit that was loaded */
    bool sought_package;
    DwarfSections package;
    GBytes *package_index;
    size_t size_bytes;
};

/* The state of the search for one unit. */
typedef struct {
    SplitUnits *units;
    Dwarf_Die *skeleton;
    uint64_t id;
    uint8_t address_bytes;
    SplitUnit *found;
} UnitSearch;

static void free_joined(void *sections)
{
    dwarf_sections_clear(sections);
    g_free(sections);
}

SplitUnits *split_units_new(const DwarfContext *context, const DwarfSections *program,
                            const GArray *skeletons)
{
    SplitUnits *units = g_new(SplitUnits, 1);
    *units = (SplitUnits){context, program, skeletons, g_ptr_array_new_with_free_func(free_joined)};
    return units;
}

void split_units_free(SplitUnits *units)
{
    g_ptr_array_unref(units->joined);
    dwarf_sections_clear(&units->package);
    g_bytes_unref(units->package_index);
    g_free(units);
}

size_t split_units_size_bytes(const SplitUnits *units)
{
    return units->size_bytes;
}

/* DWARF 5 has adopted GNU's attributes for DWARF 4 under new numbers. */
static Dwarf_Attribute *either(Dwarf_Die *die, uint32_t standard, uint32_t gnu,
                               Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, standard, attribute) != NULL ? attribute
                                                        : dwarf_attr(die, gnu, attribute);
}

static uint64_t offset_of(Dwarf_Die *unit, uint32_t standard, uint32_t gnu)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    dwarf_formudata(either(unit, standard, gnu, &attribute), &offset);
    return offset;
}

static GBytes *slice(GBytes *bytes, uint64_t offset, uint64_t size_bytes)
{
    if (bytes == NULL || offset >= g_bytes_get_size(bytes))
        return NULL;
    return g_bytes_new_from_bytes(bytes, offset, MIN(size_bytes, g_bytes_get_size(bytes) - offset));
}

/*
 * The unit's part of the program's table of addresses, which ends where the next unit's begins.
 * Range lists count from the skeleton's low address, which libdw takes to be 0 when it sees no
 * skeleton. So that address is subtracted from the table too, and all addresses count from it.
 */
static GBytes *relative_addresses(const UnitSearch *search, uint64_t base_address)
{
    const GArray *skeletons = search->units->skeletons;
    const uint64_t start = offset_of(search->skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base);
    uint64_t end = UINT64_MAX;
    for (guint i = 0; i < skeletons->len; i++) {
        Dwarf_Die *other = &g_array_index(skeletons, Dwarf_Die, i);
        const uint64_t offset = offset_of(other, DW_AT_addr_base, DW_AT_GNU_addr_base);
        if (offset > start)
            end = MIN(end, offset);
    }
    Cursor table = dwarf_sections_cursor(search->units->program, SECTION_ADDR);
    cursor_take(&table, start);
    table = cursor_slice(&table, MIN(end - start, cursor_left(&table)));
    GByteArray *addresses = g_byte_array_new();
    while (cursor_left(&table) >= search->address_bytes) {
        const uint64_t address = cursor_uint(&table, search->address_bytes) - base_address;
        g_byte_array_append(addresses, (const uint8_t *)&address, search->address_bytes);
    }
    return g_byte_array_free_to_bytes(addresses);
}

/* Takes over `split`, adds the program's sections to it, and keeps it if it holds the unit. */
static bool join(const UnitSearch *search, DwarfSections *split)
{
    SplitUnits *units = search->units;
    Dwarf_Addr base_address = 0;
    dwarf_lowpc(search->skeleton, &base_address);
    g_bytes_unref(split->bytes[SECTION_ADDR]);
    g_bytes_unref(split->bytes[SECTION_RANGES]);
    split->bytes[SECTION_ADDR] = relative_addresses(search, base_address);
    split->bytes[SECTION_RANGES] = slice(
        units->program->bytes[SECTION_RANGES],
        offset_of(search->skeleton, DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base), UINT64_MAX);
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    const bool begun = dwarf_sections_begin(split);
    while (begun && dwarf_get_units(split->dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0) {
        uint64_t id = 0;
        if (die.addr == NULL || dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0 ||
            id != search->id)
            continue;
        *search->found = (SplitUnit){die, base_address};
        units->size_bytes += LIBDW_HANDLE_BYTES + g_bytes_get_size(split->bytes[SECTION_ADDR]);
        g_ptr_array_add(units->joined, g_memdup2(split, sizeof *split));
        return true;
    }
    dwarf_sections_clear(split);
    return false;
}

static bool try_object(const ElfFile *file, void *user)
{
    const UnitSearch *search = user;
    if (!dwarf_context_allows_file(search->units->context, dwarf_sections_peak_bytes(file, ".dwo")))
        return false;
    DwarfSections split = {0};
    dwarf_sections_read(&split, file, ".dwo");
    const uint64_t size_bytes = dwarf_sections_size_bytes(&split);
    if (!join(search, &split))
        return false;
    search->units->size_bytes += size_bytes;
    return true;
}

/* One unit's row of a package's index. The format is in section 7.3.5 of DWARF 5. */
typedef struct {
    uint32_t version;
    Cursor kinds;
    Cursor offsets;
    Cursor sizes;
} IndexRow;

static bool find_row(GBytes *package_index, uint64_t id, IndexRow *row)
{
    if (package_index == NULL)
        return false;
    Cursor index =
        cursor_over(g_bytes_get_data(package_index, NULL), g_bytes_get_size(package_index));
    row->version = cursor_u32(&index);
    const uint64_t row_bytes = 4 * (uint64_t)cursor_u32(&index);
    const uint32_t row_count = cursor_u32(&index);
    const uint64_t slot_count = cursor_u32(&index);
    Cursor ids = cursor_slice(&index, 8 * slot_count);
    Cursor row_numbers = cursor_slice(&index, 4 * slot_count);
    uint32_t number = 0; /* from 1 */
    while (number == 0 && cursor_left(&ids) > 0) {
        const uint32_t candidate = cursor_u32(&row_numbers);
        number = cursor_u64(&ids) == id ? candidate : 0;
    }
    if (number == 0 || number > row_count || row_bytes > UINT16_MAX)
        return false;
    row->kinds = cursor_slice(&index, row_bytes);
    cursor_take(&index, (number - 1) * row_bytes);
    row->offsets = cursor_slice(&index, row_bytes);
    cursor_take(&index, (row_count - 1) * row_bytes);
    row->sizes = cursor_slice(&index, row_bytes);
    return !index.failed;
}

static SectionKind kind_of_column(uint32_t column, uint32_t version)
{
    switch (column) {
    case DW_SECT_INFO:
        return SECTION_INFO;
    case DW_SECT_ABBREV:
        return SECTION_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return SECTION_STR_OFFSETS;
    case DW_SECT_RNGLISTS: /* macros, in GNU's version 2 */
        return version == 5 ? SECTION_RNGLISTS : SECTION_COUNT;
    default:
        return SECTION_COUNT;
    }
}

/* A package has no build id. It is the program's if it lists the unit. */
static bool try_package(const ElfFile *file, void *user)
{
    const UnitSearch *search = user;
    SplitUnits *units = search->units;
    const DebugSection section = debug_section_find(file, "cu_index");
    if (!dwarf_context_allows_file(units->context, debug_section_peak_bytes(section) +
                                                       dwarf_sections_peak_bytes(file, ".dwo")))
        return false;
    g_autoptr(GBytes) index = debug_section_read(file, section);
    if (!find_row(index, search->id, &(IndexRow){0}))
        return false;
    units->package_index = g_steal_pointer(&index);
    dwarf_sections_read(&units->package, file, ".dwo");
    units->size_bytes += section.size_bytes + dwarf_sections_size_bytes(&units->package);
    return true;
}

static bool load_from_package(UnitSearch *search)
{
    SplitUnits *units = search->units;
    if (!units->sought_package) {
        g_autofree char *name =
            g_strconcat(module_name(image_module(units->context->image)), ".dwp", NULL);
        finder_try_split(units->context->finder, units->context->image, NULL, name, try_package,
                         search);
    }
    units->sought_package = true;
    IndexRow row;
    if (!find_row(units->package_index, search->id, &row))
        return false;
    DwarfSections split = {0};
    split.bytes[SECTION_STR] = slice(units->package.bytes[SECTION_STR], 0, UINT64_MAX);
    while (cursor_left(&row.kinds) > 0) {
        const SectionKind kind = kind_of_column(cursor_u32(&row.kinds), row.version);
        const uint32_t offset = cursor_u32(&row.offsets);
        const uint32_t size_bytes = cursor_u32(&row.sizes);
        if (kind != SECTION_COUNT && split.bytes[kind] == NULL)
            split.bytes[kind] = slice(units->package.bytes[kind], offset, size_bytes);
    }
    return join(search, &split);
}

bool split_units_load(SplitUnits *units, Dwarf_Die *skeleton, SplitUnit *unit)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    UnitSearch search = {.units = units, .skeleton = skeleton, .found = unit};
    if (name == NULL ||
        dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &search.id, &search.address_bytes,
                      NULL) != 0 ||
        (search.address_bytes != 4 && search.address_bytes != 8))
        return false;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    const DwarfContext *context = units->context;
    if (load_from_package(&search) ||
        finder_try_split(context->finder, context->image, folder, name, try_object, &search))
        return true;
    image_add_notice(context->image, "its .dwo or .dwp files were not found, so inlined functions "
                                     "are missing; put them beside it, or use --debug-dir");
    return false;
}

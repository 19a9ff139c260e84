#include "debug_info.h"

#include <dwarf.h>

#include "drilltop/image/section.h"
#include "dwarf_suffixes.h"
#include "units.h"

struct DebugInfo {
    Image *image;
    DwarfSections main;
    DwarfSections shared;
    Units *units;
    DwarfSuffixes *suffixes;
    uint64_t sections_bytes;
};

DebugInfo *debug_info_new(const DwarfContext *context, const ElfFile *file, const ElfFile *shared)
{
    const uint64_t shared_bytes = shared != NULL ? dwarf_sections_peak_bytes(shared, "") : 0;
    if (!dwarf_context_allows_file(context, dwarf_sections_peak_bytes(file, "") + shared_bytes))
        return NULL;
    DebugInfo *info = g_new0(DebugInfo, 1);
    info->image = context->image;
    dwarf_sections_read(&info->main, file, "");
    if (info->main.bytes[SECTION_INFO] == NULL || !dwarf_sections_begin(&info->main)) {
        const bool is_unknown = debug_section_find(file, "info").compression == COMPRESSION_UNKNOWN;
        image_add_notice(info->image, "its DWARF is %s, so it has no lines or inlined functions",
                         is_unknown ? "compressed with neither zlib nor zstd" : "damaged");
        debug_info_free(info);
        return NULL;
    }
    if (shared != NULL) {
        dwarf_sections_read(&info->shared, shared, "");
        if (dwarf_sections_begin(&info->shared))
            dwarf_setalt(info->main.dwarf, info->shared.dwarf);
    }
    info->sections_bytes =
        dwarf_sections_size_bytes(&info->main) + dwarf_sections_size_bytes(&info->shared);
    info->units = units_new(context, &info->main);
    info->suffixes = dwarf_suffixes_new(info->units);
    return info;
}

void debug_info_free(DebugInfo *info)
{
    if (info == NULL)
        return;
    dwarf_suffixes_free(info->suffixes);
    units_free(info->units);
    dwarf_sections_clear(&info->main);
    dwarf_sections_clear(&info->shared);
    g_free(info);
}

size_t debug_info_size_bytes(const DebugInfo *info)
{
    return info->sections_bytes + units_size_bytes(info->units) +
           dwarf_suffixes_size_bytes(info->suffixes);
}

/* A folder that is itself relative, as in reproducible builds, is already part of the path. */
static const char *keep_path(NamingBuilder *builder, Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (path == NULL || path[0] == '/' || folder == NULL || folder[0] != '/')
        return naming_keep(builder, path);
    g_autofree char *whole = g_canonicalize_filename(path, folder);
    return naming_keep(builder, whole);
}

static void place_at_address(SourceFrame *frame, NamingBuilder *builder, Dwarf_Die *unit,
                             uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (dwarf_lineno(row, &line) != 0)
        return;
    frame->file = keep_path(builder, unit, dwarf_linesrc(row, NULL, NULL));
    frame->line = (uint32_t)line;
}

static void place_at_call(SourceFrame *frame, NamingBuilder *builder, Dwarf_Die *unit,
                          Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        frame->file = keep_path(builder, unit, dwarf_filesrc(files, number, NULL, NULL));
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
        frame->line = (uint32_t)number;
}

static const char *keep_distinct_name(DebugInfo *info, NamingBuilder *builder, const char *name,
                                      Dwarf_Die *die)
{
    g_autofree char *whole = g_strconcat(name, dwarf_suffixes_suffix(info->suffixes, die), NULL);
    return naming_keep(builder, whole);
}

/*
 * Replaces the symbol table's suffix with DWARF's, which is more exact and is also what the
 * function gets where it is inlined. A symbol that is an alias of the DWARF function keeps its
 * name.
 */
static void use_dwarf_suffix(DebugInfo *info, NamingBuilder *builder, Dwarf_Die *die)
{
    const char *name = units_function_name(info->units, die);
    if (name != NULL && strlen(name) == builder->plain_bytes &&
        g_str_has_prefix(builder->frames[0].function, name) &&
        dwarf_suffixes_suffix(info->suffixes, die) != NULL)
        builder->frames[0].function = keep_distinct_name(info, builder, name, die);
}

void debug_info_refine(DebugInfo *info, uint64_t address, NamingBuilder *builder)
{
    Dwarf_Die unit;
    const UnitIndex *index = units_find(info->units, address, &unit);
    if (index == NULL)
        return;
    Dwarf_Die calls[UNIT_MAX_DEPTH];
    AddressRange range;
    const uint32_t count = unit_index_calls(index, address, calls, &range);

    if (builder->naming.state != NAME_FOUND) {
        const char *name = count > 0 ? units_function_name(info->units, &calls[count - 1]) : NULL;
        if (name == NULL)
            return;
        const Symbol symbol = {.start = range.start, .size_bytes = range.end - range.start};
        naming_set_function(builder, &symbol, name);
    }

    if (count > 0)
        use_dwarf_suffix(info, builder, &calls[count - 1]);

    SourceFrame *frame = &builder->frames[0];
    for (uint32_t i = count > 0 ? count - 1 : 0; i-- > 0;) {
        /* A chain that is too long loses its middle, so that the line still belongs to the last
         * frame. */
        const bool fits = builder->naming.frame_count + (i > 0 ? 1 : 0) < NAMING_MAX_FRAMES;
        if (!fits)
            image_add_notice(info->image,
                             "of more than %d functions inlined at one address, those in the "
                             "middle are left out",
                             NAMING_MAX_FRAMES - 1);
        const char *name = fits ? units_function_name(info->units, &calls[i]) : NULL;
        if (name == NULL)
            continue;
        place_at_call(frame, builder, &unit, &calls[i]);
        *++frame = (SourceFrame){.function = keep_distinct_name(info, builder, name, &calls[i])};
        builder->naming.frame_count++;
    }
    place_at_address(frame, builder, &unit, address);
}

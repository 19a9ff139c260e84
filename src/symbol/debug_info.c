#include "debug_info.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "units.h"

#define MAX_DWARF_BYTES (UINT64_C(2) << 30)

typedef struct {
    ElfFile *file;
    Dwarf *dwarf;
} DwarfFile;

struct DebugInfo {
    DwarfFile main;
    DwarfFile shared;
    Units *units;
    uint64_t sections_bytes;
};

bool debug_info_exists(const ElfFile *file)
{
    return elf_file_section(file, ".debug_info") != NULL ||
           elf_file_section(file, ".zdebug_info") != NULL;
}

static bool is_needed(const char *section_name)
{
    static const char *const needed[] = {"info", "abbrev", "line",     "line_str",    "str",
                                         "addr", "ranges", "rnglists", "str_offsets", NULL};
    return (g_str_has_prefix(section_name, ".debug_") ||
            g_str_has_prefix(section_name, ".zdebug_")) &&
           g_strv_contains(needed, strchr(section_name, '_') + 1);
}

/*
 * libdw reads every debug section whole, and opens any path that .gnu_debugaltlink holds, be it a
 * FIFO. So all that naming does not need is marked as empty, in memory. Returns what is left.
 */
static uint64_t hide_needless_sections(Elf *elf)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return UINT64_MAX;
    uint64_t total_bytes = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) == NULL)
            return UINT64_MAX;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name != NULL && is_needed(name) && header.sh_type != SHT_NOBITS) {
            const uint64_t size_bytes = elf_section_unpacked_bytes(section, name[1] == 'z');
            total_bytes += MIN(size_bytes, MAX_DWARF_BYTES + 1);
            continue;
        }
        if (elf_ndxscn(section) == names && name != NULL && g_str_has_suffix(name, "strtab"))
            continue;
        header.sh_type = SHT_NOBITS;
        if (gelf_update_shdr(section, &header) == 0)
            return UINT64_MAX;
    }
    return total_bytes;
}

/* Any user can run a small file that unpacks to gigabytes, and that must not starve the machine. */
static uint64_t affordable_bytes(void)
{
    const uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    return MIN(memory_bytes / 8, MAX_DWARF_BYTES);
}

/* libdw 0.188 reads past a table of strings whose last has no end. It has unpacked them by now. */
static void terminate_strings(const ElfFile *file)
{
    size_t names = 0;
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) == NULL || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        const Elf_Data *data =
            name != NULL && g_str_has_suffix(name, "_str") ? elf_getdata(section, NULL) : NULL;
        if (data != NULL && data->d_buf != NULL && data->d_size > 0)
            ((char *)data->d_buf)[data->d_size - 1] = '\0';
    }
}

static void begin_dwarf(DebugInfo *info, DwarfFile *part)
{
    const uint64_t size_bytes = hide_needless_sections(part->file->elf);
    if (size_bytes > MAX_DWARF_BYTES || info->sections_bytes + size_bytes > affordable_bytes())
        return;
    info->sections_bytes += size_bytes;
    part->dwarf = dwarf_begin_elf(part->file->elf, DWARF_C_READ, NULL);
    if (part->dwarf != NULL)
        terminate_strings(part->file);
}

DebugInfo *debug_info_new(ElfFile *file, ElfFile *shared)
{
    DebugInfo *info = g_new0(DebugInfo, 1);
    info->main.file = file;
    info->shared.file = shared;
    begin_dwarf(info, &info->main);
    if (info->main.dwarf == NULL) {
        debug_info_free(info);
        return NULL;
    }
    if (shared != NULL)
        begin_dwarf(info, &info->shared);
    if (info->shared.dwarf != NULL)
        dwarf_setalt(info->main.dwarf, info->shared.dwarf);
    info->units = units_new(info->main.dwarf);
    return info;
}

static void end_dwarf(DwarfFile *part)
{
    dwarf_end(part->dwarf);
    g_clear_pointer(&part->file, elf_file_free);
}

void debug_info_free(DebugInfo *info)
{
    if (info == NULL)
        return;
    units_free(info->units);
    end_dwarf(&info->main);
    end_dwarf(&info->shared);
    g_free(info);
}

size_t debug_info_size_bytes(const DebugInfo *info)
{
    return info->sections_bytes + units_size_bytes(info->units);
}

/* A folder that is itself relative, as in reproducible builds, is already part of the path. */
static const char *keep_path(Answer *answer, Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (path == NULL || path[0] == '/' || folder == NULL || folder[0] != '/')
        return answer_keep(answer, path);
    g_autofree char *whole = g_canonicalize_filename(path, folder);
    return answer_keep(answer, whole);
}

static void place_at_address(SourceFrame *frame, Answer *answer, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (dwarf_lineno(row, &line) != 0)
        return;
    frame->file = keep_path(answer, unit, dwarf_linesrc(row, NULL, NULL));
    frame->line = (uint32_t)line;
}

static void place_at_call(SourceFrame *frame, Answer *answer, Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        frame->file = keep_path(answer, unit, dwarf_filesrc(files, number, NULL, NULL));
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
        frame->line = (uint32_t)number;
}

void debug_info_refine(DebugInfo *info, uint64_t address, Answer *answer)
{
    Dwarf_Die unit;
    const UnitIndex *index = units_find(info->units, address, &unit);
    if (index == NULL)
        return;
    Dwarf_Die calls[UNIT_MAX_DEPTH];
    AddressRange range;
    const uint32_t count = unit_index_calls(index, address, calls, &range);

    if (answer->naming.state != NAME_FOUND) {
        const char *name = count > 0 ? units_function_name(info->units, &calls[count - 1]) : NULL;
        if (name == NULL)
            return;
        const Symbol symbol = {.start = range.start, .size_bytes = range.end - range.start};
        answer_set_function(answer, &symbol, name);
    }

    SourceFrame *frame = &answer->frames[0];
    for (uint32_t i = count > 0 ? count - 1 : 0; i-- > 0;) {
        /* Of too long a chain the middle goes, so that the line still belongs to the last frame. */
        const bool fits = answer->naming.frame_count + (i > 0 ? 1 : 0) < NAMING_MAX_FRAMES;
        const char *name = fits ? units_function_name(info->units, &calls[i]) : NULL;
        if (name == NULL)
            continue;
        place_at_call(frame, answer, &unit, &calls[i]);
        *++frame = (SourceFrame){.function = name};
        answer->naming.frame_count++;
    }
    place_at_address(frame, answer, &unit, address);
}

#include "sections.h"

#include <stddef.h>

#include "drilltop/image/section.h"

#define NAME_BYTES 24

static const char *const NAMES[SECTION_COUNT] = {
    [SECTION_INFO] = "info",
    [SECTION_ABBREV] = "abbrev",
    [SECTION_LINE] = "line",
    [SECTION_LINE_STR] = "line_str",
    [SECTION_STR] = "str",
    [SECTION_ADDR] = "addr",
    [SECTION_RANGES] = "ranges",
    [SECTION_RNGLISTS] = "rnglists",
    [SECTION_STR_OFFSETS] = "str_offsets",
};

/* An ELF file with a placeholder for each section. The null section and the names come first. */
typedef struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[2 + SECTION_COUNT];
    char names[1 + SECTION_COUNT][NAME_BYTES];
} ElfHeaders;

static DebugSection find(const ElfFile *file, SectionKind kind, const char *suffix)
{
    g_autofree char *name = g_strconcat(NAMES[kind], suffix, NULL);
    return debug_section_find(file, name);
}

uint64_t dwarf_sections_peak_bytes(const ElfFile *file, const char *suffix)
{
    uint64_t kept_bytes = 0;
    uint64_t peak_bytes = 0;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        const DebugSection section = find(file, kind, suffix);
        peak_bytes = MAX(peak_bytes, kept_bytes + debug_section_peak_bytes(section));
        kept_bytes += section.size_bytes;
    }
    return peak_bytes;
}

void dwarf_sections_read(DwarfSections *sections, const ElfFile *file, const char *suffix)
{
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        sections->bytes[kind] = debug_section_read(file, find(file, kind, suffix));
        /* libdw 0.188 reads past a table of strings whose last has no end. */
        if (sections->bytes[kind] != NULL && (kind == SECTION_STR || kind == SECTION_LINE_STR)) {
            size_t size_bytes;
            char *text = (char *)g_bytes_get_data(sections->bytes[kind], &size_bytes);
            text[size_bytes - 1] = '\0';
        }
    }
}

static ElfHeaders *headers_new(void)
{
    ElfHeaders *headers = g_new0(ElfHeaders, 1);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(ElfHeaders, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = G_N_ELEMENTS(headers->sections),
        .e_shstrndx = 1,
    };
    headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(ElfHeaders, names),
                                        .sh_size = sizeof headers->names};
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        g_snprintf(headers->names[1 + kind], NAME_BYTES, ".debug_%s", NAMES[kind]);
        headers->sections[2 + kind] =
            (Elf64_Shdr){.sh_name = (1 + kind) * NAME_BYTES, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    return headers;
}

static void point_at(Elf_Data *data, Cursor bytes)
{
    data->d_buf = (void *)bytes.at;
    data->d_size = cursor_left(&bytes);
}

bool dwarf_sections_begin(DwarfSections *sections)
{
    sections->headers = headers_new();
    sections->elf = elf_memory(sections->headers, sizeof(ElfHeaders));
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        /* Which of the two libdw asks for depends on its version. */
        Elf_Scn *section = elf_getscn(sections->elf, 2 + kind);
        Elf_Data *converted = elf_getdata(section, NULL);
        Elf_Data *raw = elf_rawdata(section, NULL);
        if (converted == NULL || raw == NULL)
            return false;
        point_at(converted, dwarf_sections_cursor(sections, kind));
        point_at(raw, dwarf_sections_cursor(sections, kind));
    }
    sections->dwarf = dwarf_begin_elf(sections->elf, DWARF_C_READ, NULL);
    return sections->dwarf != NULL;
}

void dwarf_sections_clear(DwarfSections *sections)
{
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
    g_free(sections->headers);
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++)
        g_bytes_unref(sections->bytes[kind]);
    *sections = (DwarfSections){0};
}

Cursor dwarf_sections_cursor(const DwarfSections *sections, SectionKind kind)
{
    size_t size_bytes = 0;
    const void *bytes =
        sections->bytes[kind] != NULL ? g_bytes_get_data(sections->bytes[kind], &size_bytes) : NULL;
    return cursor_over(bytes, size_bytes);
}

uint64_t dwarf_sections_size_bytes(const DwarfSections *sections)
{
    uint64_t size_bytes = 0;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++)
        size_bytes += sections->bytes[kind] != NULL ? g_bytes_get_size(sections->bytes[kind]) : 0;
    return size_bytes;
}

/*
 * The DWARF sections that naming needs, held in memory. libdw is shown only these, never the file:
 * it would read every section, and open any path that the file names, be it a FIFO.
 */
#pragma once

#include <elfutils/libdw.h>

#include "drilltop/image/file.h"

typedef enum {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_LINE,
    SECTION_LINE_STR,
    SECTION_STR,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_STR_OFFSETS,
    SECTION_COUNT,
} SectionKind;

typedef struct {
    GBytes *bytes[SECTION_COUNT]; /* NULL where absent */
    /* These three are NULL until dwarf_sections_begin. */
    void *headers;
    Elf *elf;
    Dwarf *dwarf;
} DwarfSections;

/* The most memory that reading them holds at once. `suffix` is ".dwo" for split DWARF, else "". */
uint64_t dwarf_sections_peak_bytes(const ElfFile *file, const char *suffix);
/* `sections` starts out as zeros. It does not need the file afterwards. */
void dwarf_sections_read(DwarfSections *sections, const ElfFile *file, const char *suffix);
/* Hands the sections to libdw and sets `dwarf`. False where libdw refuses them. */
bool dwarf_sections_begin(DwarfSections *sections);
void dwarf_sections_clear(DwarfSections *sections);

uint64_t dwarf_sections_size_bytes(const DwarfSections *sections);
/* Empty where the section is absent. */
Cursor dwarf_sections_cursor(const DwarfSections *sections, SectionKind kind);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DwarfSections, dwarf_sections_clear)

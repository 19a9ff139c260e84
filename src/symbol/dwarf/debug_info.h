/*
 * Source lines and inlined functions, from one file's DWARF.
 *
 * DWARF is a list of units, one for each source file that was compiled. A unit is a tree of DIEs
 * (debugging information entries) and has a line table. The sections are read into memory
 * (sections.h), and each unit is indexed when an address first falls in it (units.h). Every step
 * first asks the memory budget (budget.h).
 */
#pragma once

#include "../tables/naming_builder.h"
#include "budget.h"

typedef struct DebugInfo DebugInfo;

/*
 * Reads the sections that it will need, and keeps neither file. `shared` is dwz's common file, or
 * NULL. NULL where the DWARF is malformed or does not fit the budget. It borrows the context.
 */
DebugInfo *debug_info_new(const DwarfContext *context, const ElfFile *file, const ElfFile *shared);
void debug_info_free(DebugInfo *info);
size_t debug_info_size_bytes(const DebugInfo *info);

/*
 * Adds lines and inlined calls. A function that was already found keeps its plain name and range.
 */
void debug_info_refine(DebugInfo *info, uint64_t address, NamingBuilder *builder);

/* Source lines and inlined functions, from one file's DWARF. */
#pragma once

#include "../tables/naming_builder.h"
#include "context.h"

typedef struct DebugInfo DebugInfo;

/*
 * Reads the sections that it will need, and keeps neither file. `shared` is dwz's common file, or
 * NULL. NULL where the DWARF is malformed or does not fit the budget. It borrows the context.
 */
DebugInfo *debug_info_new(const DwarfContext *context, const ElfFile *file, const ElfFile *shared);
void debug_info_free(DebugInfo *info);
size_t debug_info_size_bytes(const DebugInfo *info);

/* Adds what DWARF knows. A function that the answer already has keeps its plain name and its range.
 */
void debug_info_refine(DebugInfo *info, uint64_t address, NamingBuilder *builder);

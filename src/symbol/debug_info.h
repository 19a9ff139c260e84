/* Source lines and inlined functions, from one file's DWARF. */
#pragma once

#include "answer.h"
#include "drilltop/image/file.h"

typedef struct DebugInfo DebugInfo;

bool debug_info_exists(const ElfFile *file);

/*
 * Reads all that it will need, and takes over both files. `shared` is dwz's common file, or NULL.
 * NULL where the DWARF is malformed or would take over 2 GiB or an eighth of the memory.
 */
DebugInfo *debug_info_new(ElfFile *file, ElfFile *shared);
void debug_info_free(DebugInfo *info);
size_t debug_info_size_bytes(const DebugInfo *info);

/* Adds what DWARF knows. A function that the answer already has keeps its name and its range. */
void debug_info_refine(DebugInfo *info, uint64_t address, Answer *answer);

/* Inspects a command's executable before it runs: its loader, libraries and privileges. */
#pragma once

#include "drilltop/image/file.h"

/*
 * The ELF file that running `program` ends up in, found through PATH and #! lines, and its path for
 * the caller to free. NULL where there is none that we can read.
 */
ElfFile *program_open(const char *program, char **path);

/* The path of its dynamic loader, for the caller to free. NULL for a static program. */
char *program_loader(const ElfFile *file);
/* The paths in what a loader prints for --list. */
GPtrArray *program_listed_libraries(const char *listing);

/* Refuses one that would ignore or reject a preloaded library. `feature` is "heap" for --heap. */
bool program_check_preloading(const char *feature, const char *program, GError **error);

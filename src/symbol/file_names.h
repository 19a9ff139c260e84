/* Names addresses in one ELF file or the vDSO, loading symbols and DWARF when first needed. */
#pragma once

#include "drilltop/symbol/symbolizer.h"
#include "dwarf/budget.h"
#include "tables/naming_builder.h"

typedef struct FileNames FileNames;

/* Borrows all three. */
FileNames *file_names_new(Image *image, DebugFinder *finder, DwarfBudget *budget);
void file_names_free(FileNames *names);

NextLookup file_names_find(FileNames *names, uint64_t address, Detail detail,
                           NamingBuilder *builder);
bool file_names_search(FileNames *names, const char *name, AddressRange *range);

size_t file_names_size_bytes(const FileNames *names);
/* The part of that which is DWARF. */
size_t file_names_source_bytes(const FileNames *names);
/* Frees the DWARF, which is most of the memory, and keeps the symbols. */
void file_names_drop_source(FileNames *names);

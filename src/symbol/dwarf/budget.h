/* Decides how much DWARF one symbolizer may hold in memory. */
#pragma once

#include "../search/debug_finder.h"

typedef struct {
    uint64_t file_bytes;  /* for the sections of one file */
    uint64_t total_bytes; /* for the sections and indexes of all files */
    uint64_t used_bytes;  /* of that total; the symbolizer keeps it up to date */
    uint64_t free_bytes;  /* free memory at `measured_ns`, less what was allowed since */
    uint64_t measured_ns;
    bool is_small;
} DwarfBudget;

/* For a collector with default settings, which has to stay small. */
DwarfBudget budget_small(void);
/* For reports, and for a collector whose user has asked for lines. */
DwarfBudget budget_large(void);

/* What the readers of one image's DWARF share. All of it is borrowed. */
typedef struct {
    Image *image;
    DebugFinder *finder;
    DwarfBudget *budget;
} DwarfContext;

/* Whether that much more fits in the budget. If not, the image gets a notice. */
bool dwarf_context_allows(const DwarfContext *context, uint64_t size_bytes);
/* The same for a file's sections, which have a limit of their own. */
bool dwarf_context_allows_file(const DwarfContext *context, uint64_t size_bytes);

/* What the readers of one image's DWARF share. All of it is borrowed. */
#pragma once

#include "../search/debug_search.h"
#include "budget.h"

typedef struct {
    Image *image;
    DebugFinder *finder;
    DwarfBudget *budget;
} DwarfContext;

/* Whether that much more fits in the budget. If not, the image gets a notice. */
bool dwarf_context_allows(const DwarfContext *context, uint64_t size_bytes);
/* The same for a file's sections, which have a limit of their own. */
bool dwarf_context_allows_file(const DwarfContext *context, uint64_t size_bytes);

/* Decides how much DWARF one symbolizer may hold in memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t file_bytes;  /* for the sections of one file */
    uint64_t total_bytes; /* for the sections and indexes of all files */
    uint64_t used_bytes;  /* of that total; the symbolizer keeps it up to date */
    uint64_t
        free_bytes; /* what the machine and our cgroups had left, less what was allowed since */
    uint64_t measured_ns;
    bool is_small;
} DwarfBudget;

/* For a collector with default settings, which has to stay small. */
DwarfBudget budget_small(void);
/* For where the user has asked for lines. */
DwarfBudget budget_large(void);

/* Whether that much more may be loaded now. It never allows over half of the free memory. */
bool budget_allows(DwarfBudget *budget, uint64_t size_bytes);

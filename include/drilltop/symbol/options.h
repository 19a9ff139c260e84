/* Where names may be looked for. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *const *debug_dirs; /* searched before /usr/lib/debug; NULL-terminated, or NULL */
    bool debuginfod;               /* may ask the servers in $DEBUGINFOD_URLS */
    bool lines; /* while collecting, load DWARF of any size that fits in memory */
} SymbolOptions;

/* The places where a file's functions are entered, under every name that they have. */
#pragma once

#include "drilltop/image/image.h"
#include "drilltop/symbol/options.h"

typedef struct {
    const char *symbol; /* as the linker has it */
    const char *name;   /* as views show it */
    uint64_t address;
    bool indirect; /* an IFUNC: this code only chooses the function that will be called */
} FunctionEntry;

/*
 * Visits those of the file and of its debug file, so one may come twice. It skips .cold and .part.
 */
void entries_visit(Image *image, const SymbolOptions *options,
                   void (*visit)(const FunctionEntry *entry, void *user), void *user);

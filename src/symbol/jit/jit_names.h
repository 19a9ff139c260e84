/* Names in the code that one process has generated. */
#pragma once

#include "../tables/naming_builder.h"
#include "drilltop/symbol/symbolizer.h"

typedef struct JitNames JitNames;

/* Borrows the image. */
JitNames *jit_names_new(Image *image);
void jit_names_free(JitNames *names);
size_t jit_names_size_bytes(const JitNames *names);

NextLookup jit_names_find(JitNames *names, uint64_t address, NamingBuilder *builder);

/*
 * An address is named only once for each image. So when code whose name was given out has been
 * replaced, this has the image renewed, and later samples are named afresh. Where a large map makes
 * renewal wait, samples at the addresses concerned have no name meanwhile.
 */
void jit_names_watch(JitNames *names, uint64_t now_ns);

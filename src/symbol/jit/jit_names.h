/*
 * Names the code that one process has generated at run time. A JIT compiler describes that code in
 * a perf map (text) or a jitdump (binary). A JitLog follows one such file as it grows, and keeps
 * its contents in a CodeMap.
 */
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
 * A recording stores one name for each address of an image. So when code that was named has been
 * replaced, this renews the image, and later samples are named afresh. A large map is renewed less
 * often, and until then samples at the replaced addresses have no name.
 */
void jit_names_watch(JitNames *names, uint64_t now_ns);

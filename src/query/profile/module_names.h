/*
 * Keeps apart the files that share a base name. Two modules are one where they have the same path,
 * as after an upgrade, or the same build id.
 */
#pragma once

#include <glib.h>

#include "drilltop/model/stack.h"

typedef struct ModuleNames ModuleNames;

/* The texts that it gives are kept in `strings`. */
ModuleNames *module_names_new(GStringChunk *strings);
void module_names_free(ModuleNames *names);

/* Returns the same pointer, a path, for all modules that count as one. */
const char *module_names_add(ModuleNames *names, const Module *module);
/*
 * The end of such a path that no other added path has: "libc.so.6", or "a/plugin.so". Any other
 * text is given back. No module may be added afterwards.
 */
const char *module_names_shorten(ModuleNames *names, const char *path);

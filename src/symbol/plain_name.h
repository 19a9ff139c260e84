/* Turns a linker's symbol into the name that a programmer knows the function by. */
#pragma once

#include <glib.h>

/* Longer names are cut. Templates reach a few thousand bytes, by which point nobody reads them. */
#define PLAIN_NAME_MAX_BYTES 2048

/*
 * Demangles C++ and Rust, and leaves out parameter lists, hashes, ABI tags, symbol versions and the
 * suffixes of a compiler's copies and fragments (.cold, .part.0, .isra.0). The caller frees it.
 */
char *plain_name(const char *symbol);

/* The same for a Go program, where "pkg.cold" is a function of its own. */
char *plain_name_go(const char *symbol);

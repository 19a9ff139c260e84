/* Turns a linker's symbol into the name that a programmer knows the function by. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Longer names are cut. Templates reach a few thousand bytes, by which point nobody reads them. */
#define PLAIN_NAME_MAX_BYTES 2048

/*
 * Demangles C++ and Rust, and leaves out parameter lists, hashes, ABI tags, symbol versions and the
 * suffixes of a compiler's copies and fragments (.cold, .part.0, .isra.0). The caller frees it.
 */
char *plain_name(const char *symbol);

/* The same for a Go program, where "pkg.cold" is a function of its own. */
char *plain_name_go(const char *symbol);

/* What the plain name of a C++ function leaves out, as "(int, char) const"; else NULL. */
char *plain_parameters(const char *symbol);

bool symbol_is_rust(const char *symbol);
/* Whether it is a part or a specialised copy that the compiler made of a function. */
bool symbol_is_fragment(const char *symbol);

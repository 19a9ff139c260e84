/*
 * Gives suffixes to the functions in a file's DWARF that share a plain name. Unlike a symbol table,
 * DWARF knows the functions that were inlined everywhere, and which are copies from one header.
 */
#pragma once

#include "units.h"

typedef struct DwarfSuffixes DwarfSuffixes;

/* Borrows `units`, and walks them all once. */
DwarfSuffixes *dwarf_suffixes_new(Units *units);
void dwarf_suffixes_free(DwarfSuffixes *suffixes);
size_t dwarf_suffixes_size_bytes(const DwarfSuffixes *suffixes);

/*
 * The suffix of a function or an inlined call: "" if it needs none, NULL if its unit was skipped.
 */
const char *dwarf_suffixes_suffix(DwarfSuffixes *suffixes, Dwarf_Die *die);

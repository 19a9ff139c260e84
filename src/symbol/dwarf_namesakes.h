/*
 * Finds the different functions in a file's DWARF that share a plain name. Unlike a symbol table,
 * DWARF knows those that were inlined everywhere, and which are copies from one header.
 */
#pragma once

#include "units.h"

typedef struct DwarfNamesakes DwarfNamesakes;

/* Borrows `units`, and walks them all once. */
DwarfNamesakes *dwarf_namesakes_new(Units *units);
void dwarf_namesakes_free(DwarfNamesakes *namesakes);
size_t dwarf_namesakes_size_bytes(const DwarfNamesakes *namesakes);

/* What follows the name of a function or an inlined call: "" if it has no namesake, and NULL if its
 * unit was not walked. */
const char *dwarf_namesakes_suffix(DwarfNamesakes *namesakes, Dwarf_Die *die);

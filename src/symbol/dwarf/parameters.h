/* A function's parameter list, from the types in DWARF. */
#pragma once

#include <elfutils/libdw.h>

/*
 * As "(char const*, int) const", for the caller to free. It serves the C++ functions that gcc gives
 * no linkage name, and keeps close to the demangler's spelling.
 */
char *dwarf_parameters(Dwarf_Die *function);

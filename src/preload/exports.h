/* Looks a name up in one loaded library's GNU hash table. Unlike dlsym(), it takes no lock. */
#pragma once

#include <link.h>

/* NULL unless the library defines such a function. */
Elf64_Sym *exports_find_function(const struct link_map *library, const char *name);

/* Finds the functions in a symbol table that share a plain name, and gives them suffixes. */
#pragma once

#include "symbol_table.h"

/* Reads every name in the finished table once. Call it before the other two. */
void symbol_suffixes_add(SymbolTable *table, SymbolsKind kind);

/* "" where no other function has the symbol's plain name. */
const char *symbol_suffix(const SymbolTable *table, const Symbol *symbol);
/* The plain name and the suffix. The caller frees it. */
char *symbol_unique_name(const SymbolTable *table, const Symbol *symbol);

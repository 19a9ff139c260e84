/* Finds the different functions in a symbol table that share a plain name. */
#pragma once

#include "table.h"

typedef enum {
    SYMBOLS_ELF,
    SYMBOLS_GO,
    SYMBOLS_KERNEL, /* no source files are known, and "\t[module]" may follow a name */
} SymbolsKind;

typedef struct SymbolNamesakes SymbolNamesakes;

/* Reads every name in the finished table once. */
SymbolNamesakes *symbol_namesakes_new(const SymbolTable *table, SymbolsKind kind);
void symbol_namesakes_free(SymbolNamesakes *namesakes);

/* What tells the symbol from its namesakes; "" if it has none. */
const char *symbol_namesakes_suffix(const SymbolNamesakes *namesakes, const Symbol *symbol);
/* Its plain name, followed by that. The caller frees it. */
char *symbol_namesakes_name(const SymbolNamesakes *namesakes, const Symbol *symbol);

/* Finds the different functions in a symbol table that share a plain name. */
#pragma once

#include "symbol_table.h"

typedef enum {
    SYMBOLS_ELF,
    SYMBOLS_GO,
    SYMBOLS_KERNEL, /* no source files are known, and "\t[module]" may follow a name */
} SymbolsKind;

typedef struct SymbolSuffixes SymbolSuffixes;

/* Reads every name in the finished table once. */
SymbolSuffixes *symbol_suffixes_new(const SymbolTable *table, SymbolsKind kind);
void symbol_suffixes_free(SymbolSuffixes *suffixes);

/* What tells the symbol from its suffixes; "" if it has none. */
const char *symbol_suffixes_suffix(const SymbolSuffixes *suffixes, const Symbol *symbol);
/* Its plain name, followed by that. The caller frees it. */
char *symbol_suffixes_name(const SymbolSuffixes *suffixes, const Symbol *symbol);

/*
 * A compact index of symbols by address. Add symbols in any order, finish it, then search it. The
 * files beside this one fill a table from an ELF file, and turn its symbols into the names shown.
 *
 * A symbol is the linker's name. Its plain name is what a programmer calls the function
 * (plain_name.h). A suffix tells apart the functions that share a plain name (suffixes.h).
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "drilltop/image/image.h"

typedef struct FileStrings FileStrings;

typedef enum {
    SYMBOLS_ELF,
    SYMBOLS_GO,
    SYMBOLS_KERNEL, /* no source files are known, and "\t[module]" may follow a name */
} SymbolsKind;

typedef struct {
    GArray *entries;
    GString *names;
    FileStrings *strings; /* NULL unless names are left in the file */
    bool incomplete;      /* the table or its reader left symbols out, at a limit */
    /* These two are set by symbol_suffixes_add. */
    SymbolsKind kind;
    GHashTable *suffixes; /* by a symbol's start */
} SymbolTable;

typedef struct {
    const char *name; /* as the linker has it; NULL in a mark, which ends the symbol before it */
    uint64_t start;
    uint64_t size_bytes;
    bool open_ended;  /* the size is only a limit: the function ends where the next symbol starts */
    bool local;       /* an alias that is not local is preferred */
    uint32_t file_id; /* the source file of a static function, or 0 */
} Symbol;

SymbolTable *symbol_table_new(void);
void symbol_table_free(SymbolTable *table);

/* Copies the symbol. Past the limits on symbols and names, more are ignored. */
void symbol_table_add(SymbolTable *table, const Symbol *symbol);

/*
 * Lets names stay in the string table at `offset` in the image's file, to be read one by one as
 * they are needed. False where it has such a string table already.
 */
bool symbol_table_use_strings(SymbolTable *table, Image *image, uint64_t offset);
/* Adds a symbol whose name is at `name_offset` in that string table. */
void symbol_table_add_unread(SymbolTable *table, const Symbol *symbol, uint32_t name_offset);

/* Gives a source file an id. Two files may have one name. */
uint32_t symbol_table_add_file(SymbolTable *table, const char *name);
/* "" for the id 0. */
const char *symbol_table_file(const SymbolTable *table, uint32_t file_id);

/* Sorts, and keeps the best name of each address. */
void symbol_table_finish(SymbolTable *table);

/* The symbol that covers the address, never a near one. Its name lasts until the next search. */
bool symbol_table_find(const SymbolTable *table, uint64_t address, Symbol *symbol);
/* The same by position. False past the last; a mark is named "". */
bool symbol_table_at(const SymbolTable *table, uint32_t index, Symbol *symbol);
size_t symbol_table_size_bytes(const SymbolTable *table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolTable, symbol_table_free)

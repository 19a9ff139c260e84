/* A compact, sorted index of functions. Add symbols in any order, finish it, then search it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "drilltop/image/image.h"

typedef struct SymbolTable SymbolTable;

typedef struct {
    const char *name; /* as the linker has it; NULL in a mark, which only ends what precedes it */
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

/* Whether symbols were left out, by the table or by a reader that said so with the second call. */
bool symbol_table_is_incomplete(const SymbolTable *table);
void symbol_table_set_incomplete(SymbolTable *table);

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

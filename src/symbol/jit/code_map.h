/* Named stretches of generated code, where a newer one removes all that it overlaps. */
#pragma once

#include "../tables/symbol_table.h"

typedef struct CodeMap CodeMap;

CodeMap *code_map_new(void);
void code_map_free(CodeMap *map);
void code_map_clear(CodeMap *map);

/* Copies the name. The map takes at most 128 MiB, or an eighth of the memory. */
void code_map_add(CodeMap *map, uint64_t start, uint64_t size_bytes, const char *name);
void code_map_remove(CodeMap *map, uint64_t start, uint64_t size_bytes);

/* The symbol's name lasts until the map changes. */
bool code_map_find(const CodeMap *map, uint64_t address, Symbol *symbol);
/* Takes note of the code at the address, so that its removal can be told. */
void code_map_watch(CodeMap *map, uint64_t address);
/* How many watched stretches have been removed so far. */
uint64_t code_map_lost_watched(const CodeMap *map);

size_t code_map_size_bytes(const CodeMap *map);
/* Whether it has had to forget code, the oldest that is not watched, to make room. */
bool code_map_overflowed(const CodeMap *map);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_free)

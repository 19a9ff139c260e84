/* Named address ranges of generated code, where a newer one removes all that it overlaps. */
#pragma once

#include "../tables/symbol_table.h"

typedef struct {
    GTree *codes;     /* each Code is its own key */
    GQueue unwatched; /* oldest first */
    size_t size_bytes;
    bool overflowed;       /* it has dropped its oldest unwatched code to make room */
    uint64_t lost_watched; /* how many watched ranges have been removed */
} CodeMap;

CodeMap *code_map_new(void);
void code_map_free(CodeMap *map);
void code_map_clear(CodeMap *map);

/* Copies the name. The map takes at most 128 MiB, or an eighth of the memory. */
void code_map_add(CodeMap *map, uint64_t start, uint64_t size_bytes, const char *name);
void code_map_remove(CodeMap *map, uint64_t start, uint64_t size_bytes);

/* The symbol's name lasts until the map changes. */
bool code_map_find(const CodeMap *map, uint64_t address, Symbol *symbol);
/* Marks the code at the address as sampled: it is never evicted, and its removal is counted. */
void code_map_watch(CodeMap *map, uint64_t address);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_free)

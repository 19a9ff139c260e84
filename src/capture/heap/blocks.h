/* One process's live blocks, by address. It shrinks as they are freed. All zeros is empty. */
#pragma once

#include "aggregator.h"

typedef struct {
    uint64_t address; /* never 0 */
    uint64_t size_bytes;
    uint64_t born_ns;
    union {
        Cohort *cohort;
        uint32_t site; /* replaces the cohort once the process has ended: the allocating frame */
    };
} HeapBlock;

/* An open-addressing hash table, since every event uses it. Unlike IdMap, it can remove. */
typedef struct {
    HeapBlock *slots;
    size_t capacity;
    size_t count;
} BlockTable;

typedef struct {
    BlockTable all;
    /* Large blocks a second time, keyed by size and rough address, for blocks_find_around(). */
    BlockTable large;
} Blocks;

void blocks_clear(Blocks *blocks);
/* There must be no block at that address yet. */
void blocks_add(Blocks *blocks, const HeapBlock *block);
/* Removes the block that starts at the address. */
bool blocks_take(Blocks *blocks, uint64_t address, HeapBlock *block);
/* The block that holds the address, or NULL. */
const HeapBlock *blocks_find_around(const Blocks *blocks, uint64_t address);

static inline size_t block_table_home(const BlockTable *table, uint64_t address)
{
    const uint64_t hash = address * UINT64_C(0x9e3779b97f4a7c15);
    return ((hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (table->capacity - 1);
}

/* Always inlined: GCC drops a call to a function that only prefetches. */
static inline __attribute__((always_inline)) void blocks_prefetch(const Blocks *blocks,
                                                                  uint64_t address)
{
    const BlockTable *table = &blocks->all;
    if (table->capacity == 0)
        return;
    /* Removing a block looks at the slots after it too. */
    const size_t home = block_table_home(table, address);
    __builtin_prefetch(&table->slots[home]);
    __builtin_prefetch(&table->slots[(home + 2) & (table->capacity - 1)]);
}

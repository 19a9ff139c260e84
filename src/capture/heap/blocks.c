#include "blocks.h"

#define MIN_CAPACITY 64
#define SHRINK_ABOVE_CAPACITY 4096
#define ROOMY_CAPACITY (1U << 19)
#define MIN_ALIGNMENT 8
/*
 * A block's *level* is the log2 of its size. From this level on, blocks are also in `large`. A
 * smaller block is found by trying each address at which it could start.
 */
#define LARGE_LEVEL 10
#define LEVEL_COUNT 48

static inline HeapBlock *probe(const BlockTable *table, uint64_t address)
{
    for (size_t at = block_table_home(table, address);; at = (at + 1) & (table->capacity - 1))
        if (table->slots[at].address == address || table->slots[at].address == 0)
            return &table->slots[at];
}

static inline HeapBlock *find(const BlockTable *table, uint64_t address)
{
    HeapBlock *slot = table->count > 0 ? probe(table, address) : NULL;
    return slot != NULL && slot->address != 0 ? slot : NULL;
}

static void resize(BlockTable *table, size_t capacity)
{
    const BlockTable old = *table;
    table->slots = g_new0(HeapBlock, capacity);
    table->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].address != 0)
            *probe(table, old.slots[i].address) = old.slots[i];
    g_free(old.slots);
}

static inline void put(BlockTable *table, const HeapBlock *block)
{
    /* Collisions are the main cost here, so the table stays sparse until it is big. */
    if (table->count >= table->capacity / 8 * (table->capacity < ROOMY_CAPACITY ? 2 : 5))
        resize(table, MAX(table->capacity * 2, MIN_CAPACITY));
    HeapBlock *slot = probe(table, block->address);
    table->count += slot->address == 0;
    *slot = *block;
}

/* Moves back each later entry whose search would otherwise stop at the hole. */
static inline void erase(BlockTable *table, const HeapBlock *slot)
{
    const size_t mask = table->capacity - 1;
    size_t hole = (size_t)(slot - table->slots);
    for (size_t at = (hole + 1) & mask; table->slots[at].address != 0; at = (at + 1) & mask) {
        const size_t home = block_table_home(table, table->slots[at].address);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole].address = 0;
    if (--table->count < table->capacity / 64 && table->capacity > SHRINK_ABOVE_CAPACITY)
        resize(table, table->capacity / 4);
}

/* A *cell* is an aligned range of 2^level bytes. No two blocks of that level start in one. */
static uint64_t cell_key(uint64_t cell, uint32_t level)
{
    return cell << 6 | level;
}

static uint64_t large_key(const HeapBlock *block)
{
    const uint32_t level = 63 - (uint32_t)__builtin_clzll(block->size_bytes);
    return cell_key(block->address >> level, level);
}

void blocks_clear(Blocks *blocks)
{
    g_free(blocks->all.slots);
    g_free(blocks->large.slots);
    *blocks = (Blocks){0};
}

/* An entry of `large` has the block's address in place of a size. */
void blocks_add(Blocks *blocks, const HeapBlock *block)
{
    put(&blocks->all, block);
    if (block->size_bytes >> LARGE_LEVEL != 0)
        put(&blocks->large, &(HeapBlock){large_key(block), block->address});
}

bool blocks_take(Blocks *blocks, uint64_t address, HeapBlock *block)
{
    const HeapBlock *slot = find(&blocks->all, address);
    if (slot == NULL)
        return false;
    *block = *slot;
    erase(&blocks->all, slot);
    if (block->size_bytes >> LARGE_LEVEL != 0 &&
        (slot = find(&blocks->large, large_key(block))) != NULL)
        erase(&blocks->large, slot);
    return true;
}

static const HeapBlock *if_holds(const HeapBlock *block, uint64_t address)
{
    return block != NULL && address - block->address < block->size_bytes ? block : NULL;
}

const HeapBlock *blocks_find_around(const Blocks *blocks, uint64_t address)
{
    for (uint32_t level = LARGE_LEVEL; level < LEVEL_COUNT; level++) {
        /* It is shorter than two cells, so it starts at most two before. */
        for (uint64_t back = 0; back <= 2; back++) {
            const HeapBlock *entry =
                find(&blocks->large, cell_key((address >> level) - back, level));
            const HeapBlock *block = entry != NULL ? find(&blocks->all, entry->size_bytes) : NULL;
            if (if_holds(block, address) != NULL)
                return block;
        }
    }
    for (uint64_t back = 0; back <= 1U << LARGE_LEVEL; back += MIN_ALIGNMENT) {
        const HeapBlock *block = find(&blocks->all, address - address % MIN_ALIGNMENT - back);
        if (block != NULL)
            return if_holds(block, address);
    }
    return NULL;
}

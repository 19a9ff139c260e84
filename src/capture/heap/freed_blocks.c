#include "freed_blocks.h"

#include <glib.h>

#define GROUP_BLOCKS 256
#define GROUP_COUNT 512
/* A page fault takes longer than this, and any other sample is unlikely to hit such a block. */
#define SHORTEST_LIFE_NS 1000

/* Bounds over a group of blocks, so that a search skips most groups. */
typedef struct {
    uint64_t first_born_ns;
    uint64_t last_freed_ns;
    uint64_t low;
    uint64_t high;
    uint32_t count;
} BlockGroup;

struct FreedBlocks {
    uint32_t current;
    BlockGroup groups[GROUP_COUNT];
    FreedBlock blocks[GROUP_COUNT][GROUP_BLOCKS];
};

FreedBlocks *freed_blocks_new(void)
{
    return g_new0(FreedBlocks, 1);
}

void freed_blocks_free(FreedBlocks *freed)
{
    g_free(freed);
}

void freed_blocks_add(FreedBlocks *freed, const FreedBlock *block)
{
    if (block->freed_ns < block->born_ns + SHORTEST_LIFE_NS)
        return;
    if (freed->groups[freed->current].count == GROUP_BLOCKS) {
        freed->current = (freed->current + 1) % GROUP_COUNT;
        freed->groups[freed->current].count = 0;
    }
    BlockGroup *group = &freed->groups[freed->current];
    if (group->count == 0)
        *group = (BlockGroup){.first_born_ns = UINT64_MAX, .low = UINT64_MAX};
    group->first_born_ns = MIN(group->first_born_ns, block->born_ns);
    group->last_freed_ns = MAX(group->last_freed_ns, block->freed_ns);
    group->low = MIN(group->low, block->address);
    group->high = MAX(group->high, block->address + block->size_bytes);
    freed->blocks[freed->current][group->count++] = *block;
}

bool freed_blocks_find(const FreedBlocks *freed, int32_t pid, uint64_t time_ns, uint64_t address,
                       uint32_t *site)
{
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        const BlockGroup *group = &freed->groups[i];
        if (time_ns < group->first_born_ns || time_ns > group->last_freed_ns ||
            address < group->low || address >= group->high)
            continue;
        for (const FreedBlock *block = freed->blocks[i]; block < freed->blocks[i] + group->count;
             block++)
            if (address - block->address < block->size_bytes && block->pid == pid &&
                time_ns >= block->born_ns && time_ns <= block->freed_ns) {
                *site = block->site;
                return true;
            }
    }
    return false;
}

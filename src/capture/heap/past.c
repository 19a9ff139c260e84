#include "past.h"

#include <glib.h>

#define PAGE_BLOCKS 256
#define PAGE_COUNT 512
/* A page fault takes longer than this, and any other sample is unlikely to hit such a block. */
#define SHORTEST_LIFE_NS 1000

/* Bounds over a group of blocks, so that a search skips most groups. */
typedef struct {
    uint64_t first_born_ns;
    uint64_t last_freed_ns;
    uint64_t low;
    uint64_t high;
    uint32_t count;
} Page;

struct Past {
    uint32_t current;
    Page pages[PAGE_COUNT];
    PastBlock blocks[PAGE_COUNT][PAGE_BLOCKS];
};

Past *past_new(void)
{
    return g_new0(Past, 1);
}

void past_free(Past *past)
{
    g_free(past);
}

void past_add(Past *past, const PastBlock *block)
{
    if (block->freed_ns < block->born_ns + SHORTEST_LIFE_NS)
        return;
    if (past->pages[past->current].count == PAGE_BLOCKS) {
        past->current = (past->current + 1) % PAGE_COUNT;
        past->pages[past->current].count = 0;
    }
    Page *page = &past->pages[past->current];
    if (page->count == 0)
        *page = (Page){.first_born_ns = UINT64_MAX, .low = UINT64_MAX};
    page->first_born_ns = MIN(page->first_born_ns, block->born_ns);
    page->last_freed_ns = MAX(page->last_freed_ns, block->freed_ns);
    page->low = MIN(page->low, block->address);
    page->high = MAX(page->high, block->address + block->size_bytes);
    past->blocks[past->current][page->count++] = *block;
}

bool past_find(const Past *past, int32_t pid, uint64_t time_ns, uint64_t address, uint32_t *site)
{
    for (size_t i = 0; i < PAGE_COUNT; i++) {
        const Page *page = &past->pages[i];
        if (time_ns < page->first_born_ns || time_ns > page->last_freed_ns || address < page->low ||
            address >= page->high)
            continue;
        for (const PastBlock *block = past->blocks[i]; block < past->blocks[i] + page->count;
             block++)
            if (address - block->address < block->size_bytes && block->pid == pid &&
                time_ns >= block->born_ns && time_ns <= block->freed_ns) {
                *site = block->site;
                return true;
            }
    }
    return false;
}

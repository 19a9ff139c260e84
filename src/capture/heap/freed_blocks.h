/* The most recently freed blocks. A sample is handled late, when its block may be gone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t address;
    uint64_t size_bytes;
    uint64_t born_ns;
    uint64_t freed_ns;
    int32_t pid;
    uint32_t site;
} FreedBlock;

typedef struct FreedBlocks FreedBlocks;

FreedBlocks *freed_blocks_new(void);
void freed_blocks_free(FreedBlocks *freed);

/* It may forget the oldest. */
void freed_blocks_add(FreedBlocks *freed, const FreedBlock *block);
/* Finds the allocating frame of the block that held the address at that time. */
bool freed_blocks_find(const FreedBlocks *freed, int32_t pid, uint64_t time_ns, uint64_t address,
                       uint32_t *site);

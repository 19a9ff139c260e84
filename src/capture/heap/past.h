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
} PastBlock;

typedef struct Past Past;

Past *past_new(void);
void past_free(Past *past);

/* It may forget the oldest. */
void past_add(Past *past, const PastBlock *block);
/* Finds the allocating frame of the block that held the address at that time. */
bool past_find(const Past *past, int32_t pid, uint64_t time_ns, uint64_t address, uint32_t *site);

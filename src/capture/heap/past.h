/* The blocks that were freed last, because a sample is handled some time after it was taken. */
#pragma once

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
/* The block that held the address at that time, or NULL. */
const PastBlock *past_find(const Past *past, int32_t pid, uint64_t time_ns, uint64_t address);

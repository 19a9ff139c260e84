/*
 * Sums amounts by process and stack. It is a hash table of its own since a long window has millions
 * of rows, and each would wait for memory unless its slot were one access, and fetched ahead.
 */
#pragma once

#include "sums.h"

typedef struct {
    uint32_t process;
    uint32_t stack; /* 0 in a free slot */
    Amount amount;
} Pair;

/* All zeros is an empty table. */
typedef struct {
    Pair *slots;
    uint32_t bits;
    uint32_t count;
} PairTable;

void pairs_add(PairTable *table, const Pair *pairs, size_t count);
/*
 * Empties the table into an array for the caller to free. Many pairs come in the depth-first order
 * of the dictionary's stacks, so that a tree that is grown from them is later read in sequence.
 */
Pair *pairs_take(PairTable *table, const Dictionary *dictionary, uint32_t *count);

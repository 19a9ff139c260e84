/*
 * Sums weights by process and by one dictionary's stacks. A long window has millions of rows, so
 * each costs one access to memory, which can be fetched ahead: a stack's cell holds the first
 * process that is seen there, and only the others go to a hash table.
 */
#pragma once

#include "drilltop/store/dictionary.h"

#define PAIRS_BATCH 256

typedef struct {
    uint64_t weight;
    uint32_t process; /* plus one; 0 where the stack has not occurred */
    /* As the dictionary has them, which saves looking there. */
    uint32_t frame : 31;
    uint32_t truncated : 1;
} PairCell;

typedef struct {
    uint32_t process;
    uint32_t stack; /* never STACK_ROOT, which marks a free slot */
    uint64_t weight;
} Pair;

typedef struct {
    const Dictionary *dictionary;
    PairCell *cells;
    uint32_t *stacks; /* those that have occurred */
    uint32_t stack_count;

    Pair *slots;
    uint32_t slot_bits;
    uint32_t used_slots;
    Pair waiting[PAIRS_BATCH]; /* for their slots */
    uint32_t waiting_count;
} PairTable;

void pairs_begin(PairTable *table, const Dictionary *dictionary);
void pairs_clear(PairTable *table);
/* These two are for pairs_add(). */
void pairs_claim(PairTable *table, Pair pair);
void pairs_settle(PairTable *table);

/* Gives the stack's cell. */
static inline const PairCell *pairs_add(PairTable *table, Pair pair)
{
    PairCell *cell = &table->cells[pair.stack];
    if (cell->process == 0)
        pairs_claim(table, pair);
    if (cell->process == pair.process + 1) {
        cell->weight += pair.weight;
        return cell;
    }
    table->waiting[table->waiting_count++] = pair;
    if (table->waiting_count == PAIRS_BATCH)
        pairs_settle(table);
    return cell;
}

/*
 * Gives each pair once, in batches, until `take` returns false; then the table can only be cleared.
 * Many come in the depth-first order of their stacks, so that a tree that is grown from them is
 * written, and later read, in sequence.
 */
void pairs_drain(PairTable *table, bool (*take)(const Pair *pairs, size_t count, void *user),
                 void *user);

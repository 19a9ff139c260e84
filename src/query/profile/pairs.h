/*
 * Sums weights by process and by one dictionary's stacks. A long window has millions of rows, so
 * each costs one access to memory, which can be fetched ahead: a stack's cell holds the first
 * process that is seen there, and only the others go to a hash table.
 */
#pragma once

#include "drilltop/store/dictionary.h"

#define PAIRS_BATCH 256
#define PAIR_NO_PROCESS UINT32_MAX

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
    const StackNode *nodes;
    PairCell *cells;
    uint32_t stack_count;
    uint32_t *order; /* the stacks that have occurred; at the end, all of the pairs */
    uint32_t listed;

    Pair *slots;
    uint32_t slot_bits;
    uint32_t used_slots;
    Pair waiting[PAIRS_BATCH]; /* for their slots */
    uint32_t waiting_count;
} PairTable;

void pairs_begin(PairTable *table, const Dictionary *dictionary);
void pairs_clear(PairTable *table);
/* For pairs_add(). */
void pairs_settle(PairTable *table);

/* Gives the stack's cell. */
static inline const PairCell *pairs_add(PairTable *table, Pair pair)
{
    PairCell *cell = &table->cells[pair.stack];
    if (cell->process == 0) {
        const StackNode node = table->nodes[pair.stack];
        *cell = (PairCell){0, pair.process + 1, node.frame, node.truncated};
        table->order[table->listed++] = pair.stack;
    }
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
 * Ends the adding, and returns how many pairs there are. Many are put in the depth-first order of
 * their stacks, so that a tree that is grown from them is written, and later read, in sequence. A
 * stack that only leads to others then has one too, with PAIR_NO_PROCESS.
 */
size_t pairs_finish(PairTable *table);
/* Copies some of them. */
void pairs_take(const PairTable *table, size_t first, size_t count, Pair *pairs);

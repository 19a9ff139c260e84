/*
 * Sums weights by *pair*: a process and one of a dictionary's stacks. A long window has millions of
 * samples, so each must cost only one memory access, which can be prefetched. Most stacks occur in
 * one process, so each stack has a *cell* for the first process seen there. Only other processes go
 * to a hash table, whose entries are *slots*.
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
/* For pairs_add(): moves the waiting pairs into the hash table. */
void pairs_flush(PairTable *table);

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
        pairs_flush(table);
    return cell;
}

/*
 * Ends the adding, and returns the number of pairs. If there are many, they are sorted depth first,
 * so that the trie built from them is written and later read in sequence. Callers without samples
 * then get a pair too, with PAIR_NO_PROCESS.
 */
size_t pairs_finish(PairTable *table);
/* Copies `count` pairs, starting at `first`. */
void pairs_take(const PairTable *table, size_t first, size_t count, Pair *pairs);

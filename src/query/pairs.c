#include "pairs.h"

#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define MIN_BITS 6
#define FETCH_AHEAD 12
#define WORTH_ORDERING 512

static inline uint32_t home_of(const PairTable *table, const Pair *pair)
{
    const uint64_t key = pair->stack ^ pair->process * UINT64_C(0xd6e8feb86659fd93);
    return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - table->bits));
}

static inline void add_pair(PairTable *table, const Pair *pair)
{
    const uint32_t mask = (UINT32_C(1) << table->bits) - 1;
    for (uint32_t at = home_of(table, pair);; at = (at + 1) & mask) {
        Pair *slot = &table->slots[at];
        if (slot->stack == 0) {
            *slot = *pair;
            table->count++;
            return;
        }
        if (slot->stack == pair->stack && slot->process == pair->process) {
            amount_add(&slot->amount, pair->amount);
            return;
        }
    }
}

static size_t slot_count(const PairTable *table)
{
    return table->slots != NULL ? (size_t)1 << table->bits : 0;
}

/* Zeros. With small pages, nearly every access to a large table would miss the TLB. */
static Pair *allocate(size_t count)
{
    Pair *pairs = g_new0(Pair, count);
    const size_t lead_bytes = -(uintptr_t)pairs % HUGE_PAGE_BYTES;
    if (count * sizeof *pairs >= lead_bytes + HUGE_PAGE_BYTES)
        madvise((char *)pairs + lead_bytes,
                (count * sizeof *pairs - lead_bytes) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
    return pairs;
}

/* A slot's place follows its hash's top bits, so this fills the new table from end to end. */
static void grow(PairTable *table)
{
    const PairTable old = *table;
    const uint32_t bits = MAX(old.bits + 1, MIN_BITS);
    *table = (PairTable){allocate((size_t)1 << bits), bits, 0};
    for (size_t i = 0; i < slot_count(&old); i++) {
        if (old.slots[i].stack != 0)
            add_pair(table, &old.slots[i]);
    }
    g_free(old.slots);
}

void pairs_add(PairTable *table, const Pair *pairs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (table->count >= slot_count(table) / 4 * 3)
            grow(table);
        if (i + FETCH_AHEAD < count)
            __builtin_prefetch(&table->slots[home_of(table, &pairs[i + FETCH_AHEAD])], 1);
        add_pair(table, &pairs[i]);
    }
}

/* For each stack, the place in the order of the first of its pairs. */
static uint32_t *find_places(const PairTable *table, const Dictionary *dictionary)
{
    const uint32_t stack_count = dictionary_stack_count(dictionary);
    const StackNode *nodes = dictionary_stacks(dictionary);
    uint32_t *places = g_new0(uint32_t, stack_count);
    for (size_t i = 0; i < slot_count(table); i++)
        places[table->slots[i].stack]++;
    places[STACK_ROOT] = 0;

    /* First how many pairs are in and below a stack, and then where its next callee's go. */
    g_autofree uint32_t *below = g_memdup2(places, stack_count * sizeof *places);
    for (uint32_t id = stack_count - 1; id > STACK_ROOT; id--)
        below[nodes[id].parent] += below[id];
    below[STACK_ROOT] = 0;
    for (uint32_t id = STACK_ROOT + 1; id < stack_count; id++) {
        const uint32_t first = below[nodes[id].parent];
        below[nodes[id].parent] += below[id];
        below[id] = first + places[id];
        places[id] = first;
    }
    return places;
}

Pair *pairs_take(PairTable *table, const Dictionary *dictionary, uint32_t *count)
{
    g_autofree uint32_t *places =
        table->count >= WORTH_ORDERING ? find_places(table, dictionary) : NULL;
    Pair *pairs = allocate(table->count);
    *count = 0;
    for (size_t i = 0; i < slot_count(table); i++) {
        const Pair *pair = &table->slots[i];
        if (pair->stack == 0)
            continue;
        pairs[places != NULL ? places[pair->stack]++ : *count] = *pair;
        ++*count;
    }
    g_free(table->slots);
    *table = (PairTable){0};
    return pairs;
}

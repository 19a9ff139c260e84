#include "pairs.h"

#define MIN_BITS 10
#define FETCH_AHEAD 12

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

/* A slot's place follows its hash's top bits, so this fills the new table from end to end. */
static void grow(PairTable *table)
{
    const PairTable old = *table;
    const uint32_t bits = MAX(old.bits + 1, MIN_BITS);
    *table = (PairTable){g_new0(Pair, (size_t)1 << bits), bits, 0};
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

Pair *pairs_take(PairTable *table, uint32_t limit, uint32_t *count)
{
    g_autofree uint32_t *places = g_new0(uint32_t, (size_t)limit + 1);
    for (size_t i = 0; i < slot_count(table); i++)
        places[table->slots[i].stack + 1] += table->slots[i].stack != 0;
    for (uint32_t stack = 1; stack <= limit; stack++)
        places[stack] += places[stack - 1];
    Pair *sorted = g_new(Pair, table->count);
    for (size_t i = 0; i < slot_count(table); i++) {
        if (table->slots[i].stack != 0)
            sorted[places[table->slots[i].stack]++] = table->slots[i];
    }
    *count = table->count;
    g_free(table->slots);
    *table = (PairTable){0};
    return sorted;
}

#include "pairs.h"

#include "drilltop/base/bulk.h"

#define MIN_BITS 6
#define FETCH_AHEAD 16
/* Ordering goes through the whole dictionary, which pays once one stack in this many occurs. */
#define WORTH_ORDERING 32
/* In the order, this marks the index of a slot, where other entries are stacks. */
#define IN_SLOT (UINT32_C(1) << 31)

void pairs_begin(PairTable *table, const Dictionary *dictionary)
{
    const uint32_t count = dictionary_stack_count(dictionary);
    *table = (PairTable){dictionary_stacks(dictionary), bulk_new0(count, sizeof(PairCell)), count,
                         bulk_new(count, sizeof(uint32_t))};
}

void pairs_clear(PairTable *table)
{
    free(table->cells);
    free(table->order);
    free(table->slots);
}

static inline uint32_t home_of(const PairTable *table, const Pair *pair)
{
    const uint64_t key = pair->stack ^ pair->process * UINT64_C(0xd6e8feb86659fd93);
    return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - table->slot_bits));
}

static inline void add_to_slot(PairTable *table, const Pair *pair)
{
    const uint32_t mask = (UINT32_C(1) << table->slot_bits) - 1;
    for (uint32_t at = home_of(table, pair);; at = (at + 1) & mask) {
        Pair *slot = &table->slots[at];
        if (slot->stack == STACK_ROOT) {
            *slot = *pair;
            table->used_slots++;
            return;
        }
        if (slot->stack == pair->stack && slot->process == pair->process) {
            slot->weight += pair->weight;
            return;
        }
    }
}

static size_t slot_count(const PairTable *table)
{
    return table->slots != NULL ? (size_t)1 << table->slot_bits : 0;
}

/* A slot's place follows its hash's top bits, so this fills the new table from end to end. */
static void grow(PairTable *table)
{
    const size_t old_count = slot_count(table);
    Pair *old = table->slots;
    table->slot_bits = MAX(table->slot_bits + 1, MIN_BITS);
    table->slots = bulk_new0((size_t)1 << table->slot_bits, sizeof(Pair));
    table->used_slots = 0;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].stack != STACK_ROOT)
            add_to_slot(table, &old[i]);
    }
    free(old);
}

void pairs_flush(PairTable *table)
{
    const size_t count = table->waiting_count;
    while (table->used_slots + count > slot_count(table) / 4 * 3)
        grow(table);
    for (size_t i = 0; i < count + FETCH_AHEAD; i++) {
        if (i < count)
            __builtin_prefetch(&table->slots[home_of(table, &table->waiting[i])], 1);
        if (i >= FETCH_AHEAD)
            add_to_slot(table, &table->waiting[i - FETCH_AHEAD]);
    }
    table->waiting_count = 0;
}

/*
 * Lists the stacks depth first, with the callers that have not occurred themselves. Gives for each
 * the place after its callees, where room is left for its slots. For the caller to free.
 */
static uint32_t *order_stacks(PairTable *table)
{
    const StackNode *nodes = table->nodes;
    /* First how many entries are in and below a stack, and then where its next one goes. */
    uint32_t *below = bulk_new0(table->stack_count, sizeof *below);
    for (uint32_t i = 0; i < table->listed; i++)
        below[table->order[i]] = 1;
    for (size_t i = 0; i < slot_count(table); i++)
        below[table->slots[i].stack]++;
    for (uint32_t id = table->stack_count - 1; id > STACK_ROOT; id--) {
        const uint32_t parent = nodes[id].parent;
        below[parent] += below[id] + (below[id] > 0 && below[parent] == 0);
    }
    below[STACK_ROOT] = 0;
    for (uint32_t id = STACK_ROOT + 1; id < table->stack_count; id++) {
        if (below[id] == 0)
            continue;
        const uint32_t place = below[nodes[id].parent];
        below[nodes[id].parent] += below[id];
        below[id] = place + 1;
        table->order[place] = id;
    }
    table->listed = below[STACK_ROOT];
    return below;
}

size_t pairs_finish(PairTable *table)
{
    pairs_flush(table);
    if (table->used_slots > 0)
        table->order = bulk_renew(table->order, table->listed,
                                  (size_t)table->stack_count + table->used_slots, sizeof(uint32_t));
    uint32_t *places =
        table->listed >= table->stack_count / WORTH_ORDERING ? order_stacks(table) : NULL;
    for (uint32_t i = 0; i < slot_count(table); i++) {
        const uint32_t stack = table->slots[i].stack;
        if (stack != STACK_ROOT)
            table->order[places != NULL ? places[stack]++ : table->listed++] = i | IN_SLOT;
    }
    free(places);
    return table->listed;
}

static inline const void *source_of(const PairTable *table, uint32_t entry)
{
    return (entry & IN_SLOT) != 0 ? (const void *)&table->slots[entry & ~IN_SLOT]
                                  : &table->cells[entry];
}

void pairs_take(const PairTable *table, size_t first, size_t count, Pair *pairs)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t entry = table->order[first + i];
        __builtin_prefetch(
            source_of(table, table->order[MIN(first + i + FETCH_AHEAD, table->listed - 1)]));
        const PairCell *cell = source_of(table, entry);
        pairs[i] = (entry & IN_SLOT) != 0 ? *(const Pair *)source_of(table, entry)
                                          : (Pair){cell->process - 1, entry, cell->weight};
    }
}

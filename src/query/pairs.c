#include "pairs.h"

#include <glib.h>

#define MIN_BITS 6
#define FETCH_AHEAD 12
/* Ordering goes through the whole dictionary, which pays once one stack in this many occurs. */
#define WORTH_ORDERING 32

void pairs_begin(PairTable *table, const Dictionary *dictionary)
{
    const uint32_t count = dictionary_stack_count(dictionary);
    *table = (PairTable){dictionary, g_new0(PairCell, count), g_new(uint32_t, count)};
}

void pairs_clear(PairTable *table)
{
    g_free(table->cells);
    g_free(table->stacks);
    g_free(table->slots);
}

void pairs_claim(PairTable *table, Pair pair)
{
    const uint32_t frame = dictionary_stacks(table->dictionary)[pair.stack].frame;
    table->cells[pair.stack] = (PairCell){0, pair.process + 1, frame & INT32_MAX,
                                          dictionary_is_truncated(table->dictionary, pair.stack)};
    table->stacks[table->stack_count++] = pair.stack;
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

/* A page that is read before it is written faults twice, so this writes the zeros. */
static void *new_zeros(size_t count, size_t entry_bytes)
{
    return memset(g_malloc_n(count, entry_bytes), 0, count * entry_bytes);
}

/* A slot's place follows its hash's top bits, so this fills the new table from end to end. */
static void grow(PairTable *table)
{
    const size_t old_count = slot_count(table);
    g_autofree Pair *old = table->slots;
    table->slot_bits = MAX(table->slot_bits + 1, MIN_BITS);
    table->slots = new_zeros((size_t)1 << table->slot_bits, sizeof(Pair));
    table->used_slots = 0;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].stack != STACK_ROOT)
            add_to_slot(table, &old[i]);
    }
}

void pairs_settle(PairTable *table)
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

static void order_stacks(PairTable *table)
{
    const uint32_t count = dictionary_stack_count(table->dictionary);
    const StackNode *nodes = dictionary_stacks(table->dictionary);
    g_autofree bool *occurs = g_new0(bool, count);
    for (uint32_t i = 0; i < table->stack_count; i++)
        occurs[table->stacks[i]] = true;

    /* First how many occur in and below a stack, and then where its next callee's go. */
    g_autofree uint32_t *below = new_zeros(count, sizeof *below);
    for (uint32_t id = count - 1; id > STACK_ROOT; id--) {
        below[id] += occurs[id];
        below[nodes[id].parent] += below[id];
    }
    below[STACK_ROOT] = 0;
    for (uint32_t id = STACK_ROOT + 1; id < count; id++) {
        const uint32_t first = below[nodes[id].parent];
        below[nodes[id].parent] += below[id];
        below[id] = first + occurs[id];
        if (occurs[id])
            table->stacks[first] = id;
    }
}

void pairs_drain(PairTable *table, bool (*take)(const Pair *pairs, size_t count, void *user),
                 void *user)
{
    pairs_settle(table);
    if (table->stack_count >= dictionary_stack_count(table->dictionary) / WORTH_ORDERING)
        order_stacks(table);
    Pair batch[PAIRS_BATCH];
    size_t count = 0;
    for (size_t i = 0; i < table->stack_count + slot_count(table); i++) {
        if (i + FETCH_AHEAD < table->stack_count)
            __builtin_prefetch(&table->cells[table->stacks[i + FETCH_AHEAD]]);
        if (i < table->stack_count) {
            const PairCell *cell = &table->cells[table->stacks[i]];
            batch[count++] = (Pair){cell->process - 1, table->stacks[i], cell->weight};
        } else {
            batch[count] = table->slots[i - table->stack_count];
            count += batch[count].stack != STACK_ROOT;
        }
        if (count == PAIRS_BATCH && !take(batch, count, user))
            return;
        count %= PAIRS_BATCH;
    }
    take(batch, count, user);
}

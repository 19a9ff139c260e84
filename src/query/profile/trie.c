#include "trie.h"

#include <string.h>

#include "drilltop/base/bulk.h"

#define FIRST_CAPACITY 64
#define SHORT_LIST 4

Trie trie_start(void)
{
    const LinkTable table = {1, FIRST_CAPACITY};
    return (Trie){bulk_new0(FIRST_CAPACITY, sizeof(TrieCall)),
                  bulk_new0(FIRST_CAPACITY, sizeof(ProcessShare)), table, table};
}

void trie_finish(Trie *trie)
{
    idmap_clear(&trie->call_table.long_lists);
    idmap_clear(&trie->share_table.long_lists);
}

void trie_clear(Trie *trie)
{
    trie_finish(trie);
    free(trie->calls);
    free(trie->shares);
}

/* One of a call's two lists. Each entry starts with its Link. */
typedef struct {
    void *entries;
    size_t entry_bytes;
    uint32_t call;
    uint32_t *first;
} TrieList;

static inline TrieLink *link_at(TrieList list, uint32_t index)
{
    return (TrieLink *)(void *)((char *)list.entries + index * list.entry_bytes);
}

/*
 * Finds the key's entry in the list, or adds one, for which the table must have room. New entries
 * go behind the first few, so that a walk reads memory forwards. Only entries past those few are
 * hashed.
 */
static inline uint32_t find_or_add(LinkTable *table, TrieList list, uint32_t key)
{
    uint32_t *next = list.first;
    uint32_t passed = 0;
    for (; passed < SHORT_LIST && *next != 0; passed++, next = &link_at(list, *next)->next) {
        if (link_at(list, *next)->key == key)
            return *next;
    }
    const uint32_t index = passed < SHORT_LIST
                               ? table->count
                               : idmap_intern(&table->long_lists, key, list.call, table->count);
    if (index == table->count) {
        memset(link_at(list, index), 0, list.entry_bytes);
        *link_at(list, index) = (TrieLink){key, *next};
        *next = table->count++;
    }
    return index;
}

/* Returns the array, grown if need be to hold `more` new entries. */
static inline void *make_room(LinkTable *table, void *entries, size_t entry_bytes, size_t more)
{
    if (table->count + more <= table->capacity)
        return entries;
    g_assert(table->count + more <= UINT32_MAX / 2);
    table->capacity = (uint32_t)(table->count + more) * 2;
    return bulk_renew(entries, table->count, table->capacity, entry_bytes);
}

void trie_reserve(Trie *trie, size_t count)
{
    trie->calls = make_room(&trie->call_table, trie->calls, sizeof(TrieCall), count);
    trie->shares = make_room(&trie->share_table, trie->shares, sizeof(ProcessShare), count);
}

uint32_t trie_child(Trie *trie, uint32_t parent, uint32_t function)
{
    TrieCall *calls = trie->calls = make_room(&trie->call_table, trie->calls, sizeof(TrieCall), 1);
    const uint32_t index = find_or_add(
        &trie->call_table, (TrieList){calls, sizeof(TrieCall), parent, &calls[parent].first_child},
        function);
    calls[index].parent = parent;
    return index;
}

void trie_add(Trie *trie, uint32_t call, uint32_t process, uint64_t weight)
{
    ProcessShare *shares = trie->shares =
        make_room(&trie->share_table, trie->shares, sizeof(ProcessShare), 1);
    const TrieList list = {shares, sizeof(ProcessShare), call, &trie->calls[call].first_share};
    shares[find_or_add(&trie->share_table, list, process)].weight += weight;
}

/* In a depth-first walk, a key's total is the weight passed while that key is on the path. */
KeyTotal *trie_total(const Trie *trie, const uint32_t *keys, uint32_t key_count)
{
    KeyTotal *totals = g_new0(KeyTotal, key_count);
    g_autofree uint32_t *on_path = g_new0(uint32_t, key_count);
    uint64_t passed = 0;
    for (TrieWalk walk = {0}; trie_step(trie, &walk);) {
        const uint32_t function = trie->calls[walk.at].function.key;
        const uint32_t key = keys != NULL ? keys[function] : function;
        if (walk.leaving) {
            totals[key].total += --on_path[key] == 0 ? passed : 0;
            continue;
        }
        totals[key].nested |= on_path[key] > 0;
        totals[key].total -= on_path[key]++ == 0 ? passed : 0;
        passed += trie_self(trie, walk.at);
    }
    return totals;
}

#include "trie.h"

#define FIRST_CAPACITY 64
#define SHORT_LIST 6

Trie trie_start(void)
{
    const LinkTable table = {1, FIRST_CAPACITY};
    return (Trie){g_new0(Call, FIRST_CAPACITY), g_new0(Share, FIRST_CAPACITY), table, table};
}

void trie_finish(Trie *trie)
{
    idmap_clear(&trie->call_table.long_lists);
    idmap_clear(&trie->share_table.long_lists);
}

void trie_clear(Trie *trie)
{
    trie_finish(trie);
    g_free(trie->calls);
    g_free(trie->shares);
}

/* One of a call's two lists. Each entry starts with its Link. */
typedef struct {
    const void *entries;
    size_t entry_bytes;
    uint32_t call;
    uint32_t first;
} List;

static inline Link link_at(List list, uint32_t index)
{
    return *(const Link *)(const void *)((const char *)list.entries + index * list.entry_bytes);
}

/* The key's entry, or else the table's count. Only a list that has grown long is hashed. */
static inline uint32_t find(LinkTable *table, List list, uint32_t key)
{
    uint32_t at = list.first;
    for (uint32_t count = 0; count < SHORT_LIST; count++, at = link_at(list, at).next) {
        if (at == 0)
            return table->count;
        if (link_at(list, at).key == key)
            return at;
    }
    if (at == 0) {
        for (at = list.first; at != 0; at = link_at(list, at).next)
            idmap_intern(&table->long_lists, link_at(list, at).key, list.call, at);
    }
    return idmap_intern(&table->long_lists, key, list.call, table->count);
}

/* Counts one more entry, and gives the array that has room for it. */
static inline void *extend(LinkTable *table, void *entries, size_t entry_bytes)
{
    if (table->count++ < table->capacity)
        return entries;
    table->capacity *= 2;
    return g_realloc_n(entries, table->capacity, entry_bytes);
}

uint32_t trie_child(Trie *trie, uint32_t parent, uint32_t function)
{
    const uint32_t first = trie->calls[parent].first_child;
    const uint32_t index =
        find(&trie->call_table, (List){trie->calls, sizeof(Call), parent, first}, function);
    if (index == trie->call_table.count) {
        trie->calls = extend(&trie->call_table, trie->calls, sizeof(Call));
        trie->calls[index] = (Call){{function, first}, parent};
        trie->calls[parent].first_child = index;
    }
    return index;
}

void trie_add(Trie *trie, uint32_t call, uint32_t process, uint64_t weight)
{
    const uint32_t first = trie->calls[call].first_share;
    const uint32_t index =
        find(&trie->share_table, (List){trie->shares, sizeof(Share), call, first}, process);
    if (index == trie->share_table.count) {
        trie->shares = extend(&trie->share_table, trie->shares, sizeof(Share));
        trie->shares[index] = (Share){{process, first}};
        trie->calls[call].first_share = index;
    }
    trie->shares[index].weight += weight;
}

/* A key's total is the weight that the walk passes while that key is on its path. */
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

#include "trie.h"

#include <string.h>

#include "drilltop/base/bulk.h"

#define FIRST_CAPACITY 64
#define SHORT_LIST 4

Trie trie_start(void)
{
    const LinkTable table = {1, FIRST_CAPACITY};
    return (Trie){bulk_new0(FIRST_CAPACITY, sizeof(Call)), bulk_new0(FIRST_CAPACITY, sizeof(Share)),
                  table, table};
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
} List;

static inline Link *link_at(List list, uint32_t index)
{
    return (Link *)(void *)((char *)list.entries + index * list.entry_bytes);
}

/*
 * The key's entry. A new key gets the table's next, for which there must be room, behind the others
 * so that a walk reads memory forwards. Only what comes after a list's first few is hashed.
 */
static inline uint32_t claim(LinkTable *table, List list, uint32_t key)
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
        *link_at(list, index) = (Link){key, *next};
        *next = table->count++;
    }
    return index;
}

/* Gives the array that has that room. */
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
    trie->calls = make_room(&trie->call_table, trie->calls, sizeof(Call), count);
    trie->shares = make_room(&trie->share_table, trie->shares, sizeof(Share), count);
}

uint32_t trie_child(Trie *trie, uint32_t parent, uint32_t function)
{
    Call *calls = trie->calls = make_room(&trie->call_table, trie->calls, sizeof(Call), 1);
    const uint32_t index =
        claim(&trie->call_table, (List){calls, sizeof(Call), parent, &calls[parent].first_child},
              function);
    calls[index].parent = parent;
    return index;
}

void trie_add(Trie *trie, uint32_t call, uint32_t process, uint64_t weight)
{
    Share *shares = trie->shares = make_room(&trie->share_table, trie->shares, sizeof(Share), 1);
    const List list = {shares, sizeof(Share), call, &trie->calls[call].first_share};
    shares[claim(&trie->share_table, list, process)].weight += weight;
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

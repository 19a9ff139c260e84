/*
 * A tally's stacks as a tree of function numbers, with each process's weight where a stack ends.
 * It has no names, totals or order: a long window has a million calls, and what a query costs is
 * mostly the memory that it touches.
 */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/query/calltree.h"

/* An entry's place in a list, which 0 ends. */
typedef struct {
    uint32_t key;
    uint32_t next;
} TrieLink;

typedef struct {
    TrieLink function; /* among its siblings */
    uint32_t parent;   /* always a smaller index */
    uint32_t first_child;
    uint32_t first_share;
} TrieCall;

/* What one process did in one stack. */
typedef struct {
    TrieLink process;
    uint64_t weight;
} ProcessShare;

typedef struct {
    uint32_t count;
    uint32_t capacity;
    IdMap long_lists; /* from a list's call and a key to the entry */
} LinkTable;

/* Entry 0 of `calls` is CALL_ROOT, whose function means nothing; that of `shares` is unused. */
typedef struct {
    TrieCall *calls;
    ProcessShare *shares;
    LinkTable call_table;
    LinkTable share_table;
} Trie;

Trie trie_start(void);
/* Frees what only adding needs. */
void trie_finish(Trie *trie);
void trie_clear(Trie *trie);

/* Makes room for about this many more of each, which saves copying as it grows. */
void trie_reserve(Trie *trie, size_t count);
/* The parent's child for a function, added if need be. */
uint32_t trie_child(Trie *trie, uint32_t parent, uint32_t function);
void trie_add(Trie *trie, uint32_t call, uint32_t process, uint64_t weight);

static inline uint32_t trie_count(const Trie *trie)
{
    return trie->call_table.count;
}

/* The weight of the stacks that end there. */
static inline uint64_t trie_self(const Trie *trie, uint32_t call)
{
    uint64_t weight = 0;
    for (uint32_t at = trie->calls[call].first_share; at != 0; at = trie->shares[at].process.next)
        weight += trie->shares[at].weight;
    return weight;
}

/* A depth-first walk enters and later leaves each call but the root. All zeros is its start. */
typedef struct {
    uint32_t at;
    bool leaving;
} TrieWalk;

/* False at the end. */
static inline bool trie_step(const Trie *trie, TrieWalk *walk)
{
    const TrieCall *call = &trie->calls[walk->at];
    const uint32_t next = walk->leaving ? call->function.next : call->first_child;
    *walk = next != CALL_NONE ? (TrieWalk){next, false}
                              : (TrieWalk){walk->leaving ? call->parent : walk->at, true};
    return walk->at != CALL_ROOT;
}

typedef struct {
    uint64_t total; /* of the stacks that hold it, each counted once */
    bool nested;    /* some stack holds it twice */
} KeyTotal;

/* By key, for the caller to free. `keys` has one for each function; with NULL each is its own. */
KeyTotal *trie_total(const Trie *trie, const uint32_t *keys, uint32_t key_count);

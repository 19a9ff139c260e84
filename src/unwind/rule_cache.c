#include "rule_cache.h"

#include "drilltop/base/idmap.h"
#include "drilltop/image/code.h"

#include <string.h>

/* Rows are filed by block of code, so that one lookup serves every address that shares a rule. */
#define BLOCK_BYTES 128
#define MAX_RULES 8192
#define RECENT_BITS 12

enum {
    FOR_EXACT = 1,
    FOR_CALLERS = 2,
};

typedef struct {
    const Rule *rule;
    uint32_t next; /* the block's next row, counted from 1; 0 ends the list */
    uint8_t first; /* in the block */
    uint8_t last;
    uint8_t uses;
} CachedRow;

/* A direct-mapped cache for return addresses, which recur. A hit touches one CPU cache line. */
typedef struct {
    uint64_t key;
    const Rule *rule;
} RecentRule;

struct RuleCache {
    RecentRule recent[1 << RECENT_BITS];
    IdMap blocks; /* to the first row */
    GArray *rows;
    GHashTable *rules; /* a large program has only a thousand or so different ones */
    Rule no_information;
    Rule guess; /* the last one that was made while its file was out of reach */
    const FileSearch *search;
};

static guint hash_rule(const void *rule)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(rule, rule_size_bytes(rule));
    return g_bytes_hash(bytes);
}

static gboolean rules_equal(const void *a, const void *b)
{
    return rule_size_bytes(a) == rule_size_bytes(b) && memcmp(a, b, rule_size_bytes(a)) == 0;
}

RuleCache *rule_cache_new(const FileSearch *search)
{
    RuleCache *cache = g_new0(RuleCache, 1);
    cache->rows = g_array_new(false, false, sizeof(CachedRow));
    cache->rules = g_hash_table_new_full(hash_rule, rules_equal, g_free, NULL);
    cache->search = search;
    cache->no_information = rule_new(RULE_FRAME_POINTER);
    return cache;
}

void rule_cache_free(RuleCache *cache)
{
    idmap_clear(&cache->blocks);
    g_array_unref(cache->rows);
    g_hash_table_unref(cache->rules);
    g_free(cache);
}

static CachedRow *row_at(const RuleCache *cache, uint32_t id)
{
    return &g_array_index(cache->rows, CachedRow, id - 1);
}

/* Emptying also drops the rows of images that are gone. The hot rows are soon added again. */
static void empty_if_full(RuleCache *cache)
{
    if (cache->rows->len < RULE_CACHE_MAX_ROWS && g_hash_table_size(cache->rules) < MAX_RULES)
        return;
    memset(cache->recent, 0, sizeof cache->recent);
    idmap_clear(&cache->blocks);
    g_array_set_size(cache->rows, 0);
    g_hash_table_remove_all(cache->rules);
}

static const Rule *intern(RuleCache *cache, const Rule *rule)
{
    Rule *kept = g_hash_table_lookup(cache->rules, rule);
    if (kept == NULL) {
        kept = g_memdup2(rule, sizeof *rule);
        g_hash_table_add(cache->rules, kept);
    }
    return kept;
}

static const Rule *add_row(RuleCache *cache, const Arch *arch, CodeSite site, uint32_t serial)
{
    empty_if_full(cache);
    Rule rule;
    AddressRange range;
    uint8_t uses = FOR_EXACT | FOR_CALLERS;
    const uint32_t missed = image_missed_reads(site.image);
    bool found = rule_from_tables(arch, site, &rule, &range);
    if (!found && image_missed_reads(site.image) == missed &&
        image_add_debug_frames(site.image, cache->search))
        found = rule_from_tables(arch, site, &rule, &range);
    if (!found) {
        rule = rule_from_code(arch, site);
        range = (AddressRange){site.address, site.address + 1};
        uses = site.is_exact ? FOR_EXACT : FOR_CALLERS;
    }
    if (image_missed_reads(site.image) != missed) {
        cache->guess = rule;
        return &cache->guess;
    }
    const uint64_t block = site.address - site.address % BLOCK_BYTES;
    CachedRow row = {
        .rule = intern(cache, &rule),
        .first = (uint8_t)(MAX(range.start, block) - block),
        .last = (uint8_t)MIN(range.end - 1 - block, BLOCK_BYTES - 1),
        .uses = uses,
    };
    const uint32_t id = cache->rows->len + 1;
    const uint32_t head = idmap_intern(&cache->blocks, block, serial, id);
    if (head != id) {
        row.next = row_at(cache, head)->next;
        row_at(cache, head)->next = id;
    }
    g_array_append_val(cache->rows, row);
    return row.rule;
}

static const Rule *find_row(RuleCache *cache, const Arch *arch, CodeSite site, uint32_t serial)
{
    const uint64_t offset = site.address % BLOCK_BYTES;
    const uint8_t use = site.is_exact ? FOR_EXACT : FOR_CALLERS;
    for (uint32_t id = idmap_find(&cache->blocks, site.address - offset, serial); id != 0;) {
        const CachedRow *row = row_at(cache, id);
        if (offset >= row->first && offset <= row->last && (row->uses & use) != 0)
            return row->rule;
        id = row->next;
    }
    return add_row(cache, arch, site, serial);
}

const Rule *rule_cache_find(RuleCache *cache, const Arch *arch, CodeSite site)
{
    if (image_machine(site.image) != arch->machine)
        return &cache->no_information;
    const uint32_t serial = (uint32_t)image_module(site.image)->serial;
    if (site.is_exact || site.address > UINT32_MAX)
        return find_row(cache, arch, site, serial);
    const uint64_t key = (uint64_t)serial << 32 | site.address;
    RecentRule *recent = &cache->recent[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
    if (recent->key != key || recent->rule == &cache->guess)
        *recent = (RecentRule){key, find_row(cache, arch, site, serial)};
    return recent->rule;
}

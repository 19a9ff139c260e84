#include "table.h"

#include <stdlib.h>
#include <string.h>

#define MAX_SYMBOLS (4 << 20)
#define MAX_NAMES_BYTES (512 << 20)
#define MAX_NAME_BYTES 8192
/* How many entry points an assembly function may hold and still be found behind them. */
#define MAX_NESTED 16

typedef struct {
    uint64_t start;
    uint32_t size_bytes;
    uint32_t name : 30; /* an offset into `names`; 0 in a mark */
    uint32_t open_ended : 1;
    uint32_t local : 1;
} Entry;

struct SymbolTable {
    GArray *entries;
    GString *names;
};

SymbolTable *symbol_table_new(void)
{
    SymbolTable *table = g_new(SymbolTable, 1);
    table->entries = g_array_new(false, false, sizeof(Entry));
    table->names = g_string_new_len("", 1);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    if (table == NULL)
        return;
    g_array_unref(table->entries);
    g_string_free(table->names, true);
    g_free(table);
}

void symbol_table_add(SymbolTable *table, const Symbol *symbol)
{
    if (table->entries->len >= MAX_SYMBOLS || table->names->len >= MAX_NAMES_BYTES)
        return;
    Entry entry = {.start = symbol->start,
                   .size_bytes = (uint32_t)MIN(symbol->size_bytes, UINT32_MAX),
                   .open_ended = symbol->open_ended,
                   .local = symbol->local};
    if (symbol->name != NULL) {
        entry.name = table->names->len & ((1U << 30) - 1);
        g_string_append_len(table->names, symbol->name,
                            (gssize)strnlen(symbol->name, MAX_NAME_BYTES));
        g_string_append_c(table->names, '\0');
    }
    g_array_append_val(table->entries, entry);
}

static int compare_starts(const void *left, const void *right)
{
    const Entry *a = left;
    const Entry *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Lower is better: malloc before __libc_malloc, free before cfree, open before open64. */
static uint64_t alias_rank(const SymbolTable *table, const Entry *entry)
{
    if (entry->name == 0)
        return UINT64_MAX;
    const char *name = table->names->str + entry->name;
    /* The vDSO's short aliases would look like libc's function of that name calling itself. */
    const uint64_t obscurity = g_str_has_prefix(name, "__vdso_") ? 0 : 1 + strspn(name, "_");
    return (uint64_t)entry->open_ended << 49 | (uint64_t)entry->local << 48 | obscurity << 24 |
           strcspn(name, "@");
}

static bool is_better_alias(const SymbolTable *table, const Entry *entry, const Entry *other)
{
    const uint64_t rank = alias_rank(table, entry);
    const uint64_t other_rank = alias_rank(table, other);
    if (rank != other_rank)
        return rank < other_rank;
    return strcmp(table->names->str + entry->name, table->names->str + other->name) < 0;
}

static bool covers(const Entry *entry, uint64_t address)
{
    return address - entry->start < entry->size_bytes;
}

void symbol_table_finish(SymbolTable *table)
{
    g_array_sort(table->entries, compare_starts);
    Entry *entries = (Entry *)table->entries->data;
    const uint32_t count = table->entries->len;
    uint32_t kept = 0;
    for (uint32_t next = 0; next < count;) {
        Entry best = entries[next++];
        for (; next < count && entries[next].start == best.start; next++) {
            if (is_better_alias(table, &entries[next], &best))
                best = entries[next];
        }
        if (best.open_ended && next < count && covers(&best, entries[next].start))
            best.size_bytes = (uint32_t)(entries[next].start - best.start);
        const bool is_label = best.open_ended && kept > 0 && covers(&entries[kept - 1], best.start);
        if (best.name != 0 && !is_label)
            entries[kept++] = best;
    }
    g_array_set_size(table->entries, kept);
}

bool symbol_table_find(const SymbolTable *table, uint64_t address, Symbol *symbol)
{
    const Entry *entries = (const Entry *)table->entries->data;
    uint32_t after = 0;
    for (uint32_t high = table->entries->len; after < high;) {
        const uint32_t middle = after + (high - after) / 2;
        if (entries[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    for (uint32_t back = 1; back <= MIN(after, MAX_NESTED); back++) {
        const Entry *entry = &entries[after - back];
        if (covers(entry, address)) {
            *symbol = (Symbol){table->names->str + entry->name, entry->start, entry->size_bytes,
                               entry->open_ended, entry->local};
            return true;
        }
    }
    return false;
}

size_t symbol_table_size_bytes(const SymbolTable *table)
{
    return table->entries->len * sizeof(Entry) + table->names->len;
}

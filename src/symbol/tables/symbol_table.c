#include "symbol_table.h"

#include <string.h>

#include "drilltop/base/memory_limit.h"
#include "drilltop/base/search.h"

#define MAX_ENTRIES_BYTES (64 << 20)
/* The entries may take this part of the memory, as may the names; sorting takes as much again. */
#define MEMORY_DIVISOR 6
#define MAX_NAMES_BYTES (512 << 20)
#define MAX_FILE_ID (8 << 20)
#define MAX_NAME_BYTES 4096
/* How many entry points an assembly function may hold and still be found behind them. */
#define MAX_NESTED 16

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t start;
    uint32_t size_bytes;
    uint32_t name : 29; /* an offset into `names` or the file's strings; 0 in a mark */
    uint32_t unread : 1;
    uint32_t open_ended : 1;
    uint32_t local : 1;
    uint32_t file_id; /* an offset into `names` */
} TableEntry;

struct FileStrings {
    Image *image;
    uint64_t offset;
    GHashTable *found; /* by offset, each name that a search gave, in case the file goes away */
    char buffer[MAX_NAME_BYTES];
};

SymbolTable *symbol_table_new(void)
{
    SymbolTable *table = g_new0(SymbolTable, 1);
    table->entries = g_array_new(false, false, sizeof(TableEntry));
    table->names = g_string_new_len("", 1);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    if (table == NULL)
        return;
    if (table->strings != NULL) {
        image_unref(table->strings->image);
        g_hash_table_unref(table->strings->found);
    }
    g_free(table->strings);
    g_clear_pointer(&table->suffixes, g_hash_table_unref);
    g_array_unref(table->entries);
    g_string_free(table->names, true);
    g_free(table);
}

static bool add_entry(SymbolTable *table, const Symbol *symbol, size_t name_offset, bool unread)
{
    if (table->entries->len * sizeof(TableEntry) >=
            memory_share(MAX_ENTRIES_BYTES, MEMORY_DIVISOR) ||
        table->names->len >= memory_share(MAX_NAMES_BYTES, MEMORY_DIVISOR) ||
        name_offset >= MAX_NAMES_BYTES) {
        table->incomplete = true;
        return false;
    }
    const TableEntry entry = {.start = symbol->start,
                              .size_bytes = (uint32_t)MIN(symbol->size_bytes, UINT32_MAX),
                              .name = name_offset & (MAX_NAMES_BYTES - 1),
                              .unread = unread,
                              .open_ended = symbol->open_ended,
                              .local = symbol->local,
                              .file_id = symbol->file_id};
    g_array_append_val(table->entries, entry);
    return true;
}

void symbol_table_add(SymbolTable *table, const Symbol *symbol)
{
    const char *name = symbol->name;
    if (add_entry(table, symbol, name != NULL ? table->names->len : 0, false) && name != NULL) {
        g_string_append_len(table->names, name, (gssize)strnlen(name, MAX_NAME_BYTES - 1));
        g_string_append_c(table->names, '\0');
    }
}

uint32_t symbol_table_add_file(SymbolTable *table, const char *name)
{
    const size_t offset = table->names->len;
    if (offset >= MAX_FILE_ID)
        return 0;
    g_string_append_len(table->names, name, (gssize)strnlen(name, NAME_MAX));
    g_string_append_c(table->names, '\0');
    return (uint32_t)offset;
}

const char *symbol_table_file(const SymbolTable *table, uint32_t file_id)
{
    return table->names->str + file_id;
}

bool symbol_table_use_strings(SymbolTable *table, Image *image, uint64_t offset)
{
    if (table->strings != NULL)
        return false;
    table->strings = g_new(FileStrings, 1);
    *table->strings = (FileStrings){image_ref(image), offset,
                                    g_hash_table_new_full(NULL, NULL, NULL, g_free), ""};
    return true;
}

void symbol_table_add_unread(SymbolTable *table, const Symbol *symbol, uint32_t name_offset)
{
    add_entry(table, symbol, name_offset, true);
}

/* "" where it cannot be read. */
static const char *name_of(const SymbolTable *table, const TableEntry *entry,
                           char buffer[MAX_NAME_BYTES])
{
    if (!entry->unread)
        return table->names->str + entry->name;
    const FileStrings *strings = table->strings;
    const char *found = g_hash_table_lookup(strings->found, GUINT_TO_POINTER(entry->name));
    if (found != NULL)
        return found;
    image_read_string(strings->image, strings->offset + entry->name, buffer, MAX_NAME_BYTES);
    return buffer;
}

static int compare_starts(const void *left, const void *right)
{
    const TableEntry *a = left;
    const TableEntry *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Lower is better: malloc before __libc_malloc, free before cfree, open before open64. */
static uint64_t alias_rank(const TableEntry *entry, const char *name)
{
    if (entry->name == 0)
        return UINT64_MAX;
    /* The vDSO's short aliases would look like libc's function of that name calling itself. */
    const uint64_t obscurity = g_str_has_prefix(name, "__vdso_") ? 0 : 1 + strspn(name, "_");
    return (uint64_t)entry->open_ended << 49 | (uint64_t)entry->local << 48 | obscurity << 24 |
           strcspn(name, "@");
}

static bool is_better_alias(const SymbolTable *table, const TableEntry *entry,
                            const TableEntry *other)
{
    char buffers[2][MAX_NAME_BYTES];
    const char *name = name_of(table, entry, buffers[0]);
    const char *other_name = name_of(table, other, buffers[1]);
    const uint64_t rank = alias_rank(entry, name);
    const uint64_t other_rank = alias_rank(other, other_name);
    return rank != other_rank ? rank < other_rank : strcmp(name, other_name) < 0;
}

static bool covers(const TableEntry *entry, uint64_t address)
{
    return address - entry->start < entry->size_bytes;
}

void symbol_table_finish(SymbolTable *table)
{
    g_array_sort(table->entries, compare_starts);
    TableEntry *entries = (TableEntry *)table->entries->data;
    const uint32_t count = table->entries->len;
    uint32_t kept = 0;
    for (uint32_t next = 0; next < count;) {
        TableEntry best = entries[next++];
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

bool symbol_table_at(const SymbolTable *table, uint32_t index, Symbol *symbol)
{
    if (index >= table->entries->len)
        return false;
    const TableEntry *entry = &g_array_index(table->entries, TableEntry, index);
    *symbol = (Symbol){name_of(table, entry, entry->unread ? table->strings->buffer : NULL),
                       entry->start,
                       entry->size_bytes,
                       entry->open_ended,
                       entry->local,
                       entry->file_id};
    return true;
}

bool symbol_table_find(const SymbolTable *table, uint64_t address, Symbol *symbol)
{
    const TableEntry *entries = (const TableEntry *)table->entries->data;
    const uint32_t after = SEARCH_FIRST(i, 0, table->entries->len, entries[i].start > address);
    for (uint32_t back = 1; back <= MIN(after, MAX_NESTED); back++) {
        const TableEntry *entry = &entries[after - back];
        if (covers(entry, address)) {
            symbol_table_at(table, after - back, symbol);
            if (entry->unread && symbol->name == table->strings->buffer && symbol->name[0] != '\0')
                g_hash_table_insert(table->strings->found, GUINT_TO_POINTER(entry->name),
                                    g_strdup(symbol->name));
            return symbol->name[0] != '\0';
        }
    }
    return false;
}

size_t symbol_table_size_bytes(const SymbolTable *table)
{
    return table->entries->len * sizeof(TableEntry) + table->names->len;
}

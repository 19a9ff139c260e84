#include "shelf.h"

#include "../format/code_chunk.h"

struct Shelf {
    uint64_t limit_bytes;
    uint64_t memory_bytes;
    GPtrArray *chunks; /* oldest first */
    Mishap mishap;

    /* Built when first asked for, since most runs never look at code. */
    guint indexed;
    GHashTable *functions; /* to chunks */
    GHashTable *stamps;    /* to SourceStamp, without its path */
};

Shelf *shelf_new(uint64_t limit_bytes)
{
    Shelf *shelf = g_new0(Shelf, 1);
    shelf->limit_bytes = limit_bytes;
    shelf->chunks = chunk_list_new();
    shelf->functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    shelf->stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return shelf;
}

Shelf *shelf_copy(const Shelf *shelf)
{
    Shelf *copy = shelf_new(shelf->limit_bytes);
    for (guint i = 0; i < shelf->chunks->len; i++)
        shelf_add(copy, shelf->chunks->pdata[i]);
    return copy;
}

void shelf_free(Shelf *shelf)
{
    g_hash_table_unref(shelf->functions);
    g_hash_table_unref(shelf->stamps);
    g_ptr_array_unref(shelf->chunks);
    g_free(shelf);
}

void shelf_add(Shelf *shelf, Chunk *chunk)
{
    g_ptr_array_add(shelf->chunks, chunk_ref(chunk));
    shelf->memory_bytes += chunk_memory_bytes(chunk);
    while (shelf->limit_bytes > 0 && shelf->memory_bytes > shelf->limit_bytes) {
        shelf->memory_bytes -= chunk_memory_bytes(shelf->chunks->pdata[0]);
        g_ptr_array_remove_index(shelf->chunks, 0);
        g_hash_table_remove_all(shelf->functions);
        g_hash_table_remove_all(shelf->stamps);
        shelf->indexed = 0;
    }
}

uint64_t shelf_memory_bytes(const Shelf *shelf)
{
    return shelf->memory_bytes;
}

Mishap shelf_mishap(const Shelf *shelf)
{
    return shelf->mishap;
}

static char *stamp_key(const char *module_id, const char *path)
{
    return g_strconcat(module_id, "\n", path, NULL);
}

static void update_index(Shelf *shelf)
{
    for (; shelf->indexed < shelf->chunks->len; shelf->indexed++) {
        Chunk *chunk = shelf->chunks->pdata[shelf->indexed];
        g_autoptr(Code) code = code_decode(chunk, true);
        if (code == NULL) {
            mishap_note(&shelf->mishap, chunk);
            continue;
        }
        const Module module = {.path = code->module_id, .build_id = code->module_id};
        g_hash_table_insert(shelf->functions, code_key(&module, code->start), chunk);
        for (guint i = 0; i < code->stamps->len; i++) {
            SourceStamp stamp = g_array_index(code->stamps, SourceStamp, i);
            g_autofree char *key = stamp_key(code->module_id, g_steal_pointer(&stamp.path));
            /* The first was taken nearest to the build. */
            if (!g_hash_table_contains(shelf->stamps, key))
                g_hash_table_insert(shelf->stamps, g_steal_pointer(&key),
                                    g_memdup2(&stamp, sizeof stamp));
        }
    }
}

Code *shelf_find_code(Shelf *shelf, const Module *module, uint64_t start)
{
    update_index(shelf);
    g_autofree char *key = code_key(module, start);
    const Chunk *chunk = g_hash_table_lookup(shelf->functions, key);
    Code *code = chunk != NULL ? code_decode(chunk, false) : NULL;
    if (chunk != NULL && code == NULL)
        mishap_note(&shelf->mishap, chunk);
    return code;
}

bool shelf_find_stamp(Shelf *shelf, const Module *module, const char *path, SourceStamp *stamp)
{
    update_index(shelf);
    g_autofree char *key = stamp_key(code_module_id(module), path);
    const SourceStamp *found = g_hash_table_lookup(shelf->stamps, key);
    if (found != NULL)
        *stamp = (SourceStamp){path, found->hash, found->newer_than_binary};
    return found != NULL;
}

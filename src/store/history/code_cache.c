#include "code_cache.h"

#include "../format/code_chunk.h"

struct CodeCache {
    uint64_t limit_bytes;
    uint64_t memory_bytes;
    GPtrArray *chunks; /* oldest first */
    ReadError read_error;

    /* Built when first asked for, since most runs never look at code. */
    guint indexed;
    GHashTable *functions; /* to chunks */
    GHashTable *stamps;    /* to SourceStamp, without its path */
};

CodeCache *code_cache_new(uint64_t limit_bytes)
{
    CodeCache *code_cache = g_new0(CodeCache, 1);
    code_cache->limit_bytes = limit_bytes;
    code_cache->chunks = chunk_list_new();
    code_cache->functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    code_cache->stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return code_cache;
}

CodeCache *code_cache_copy(const CodeCache *code_cache)
{
    CodeCache *copy = code_cache_new(code_cache->limit_bytes);
    for (guint i = 0; i < code_cache->chunks->len; i++)
        code_cache_add(copy, code_cache->chunks->pdata[i]);
    return copy;
}

void code_cache_free(CodeCache *code_cache)
{
    g_hash_table_unref(code_cache->functions);
    g_hash_table_unref(code_cache->stamps);
    g_ptr_array_unref(code_cache->chunks);
    g_free(code_cache);
}

void code_cache_add(CodeCache *code_cache, Chunk *chunk)
{
    g_ptr_array_add(code_cache->chunks, chunk_ref(chunk));
    code_cache->memory_bytes += chunk_memory_bytes(chunk);
    while (code_cache->limit_bytes > 0 && code_cache->memory_bytes > code_cache->limit_bytes) {
        code_cache->memory_bytes -= chunk_memory_bytes(code_cache->chunks->pdata[0]);
        g_ptr_array_remove_index(code_cache->chunks, 0);
        g_hash_table_remove_all(code_cache->functions);
        g_hash_table_remove_all(code_cache->stamps);
        code_cache->indexed = 0;
    }
}

uint64_t code_cache_memory_bytes(const CodeCache *code_cache)
{
    return code_cache->memory_bytes;
}

ReadError code_cache_read_error(const CodeCache *code_cache)
{
    return code_cache->read_error;
}

static char *stamp_key(const char *module_id, const char *path)
{
    return g_strconcat(module_id, "\n", path, NULL);
}

static void update_index(CodeCache *code_cache)
{
    for (; code_cache->indexed < code_cache->chunks->len; code_cache->indexed++) {
        Chunk *chunk = code_cache->chunks->pdata[code_cache->indexed];
        g_autoptr(Code) code = code_decode(chunk, true);
        if (code == NULL) {
            read_error_note(&code_cache->read_error, chunk);
            continue;
        }
        const Module module = {.path = code->module_id, .build_id = code->module_id};
        g_hash_table_insert(code_cache->functions, code_key(&module, code->start), chunk);
        for (guint i = 0; i < code->stamps->len; i++) {
            SourceStamp stamp = g_array_index(code->stamps, SourceStamp, i);
            g_autofree char *key = stamp_key(code->module_id, g_steal_pointer(&stamp.path));
            /* The first was taken nearest to the build. */
            if (!g_hash_table_contains(code_cache->stamps, key))
                g_hash_table_insert(code_cache->stamps, g_steal_pointer(&key),
                                    g_memdup2(&stamp, sizeof stamp));
        }
    }
}

Code *code_cache_find_code(CodeCache *code_cache, const Module *module, uint64_t start)
{
    update_index(code_cache);
    g_autofree char *key = code_key(module, start);
    const Chunk *chunk = g_hash_table_lookup(code_cache->functions, key);
    Code *code = chunk != NULL ? code_decode(chunk, false) : NULL;
    if (chunk != NULL && code == NULL)
        read_error_note(&code_cache->read_error, chunk);
    return code;
}

bool code_cache_find_stamp(CodeCache *code_cache, const Module *module, const char *path,
                           SourceStamp *stamp)
{
    update_index(code_cache);
    g_autofree char *key = stamp_key(code_module_id(module), path);
    const SourceStamp *found = g_hash_table_lookup(code_cache->stamps, key);
    if (found != NULL)
        *stamp = (SourceStamp){path, found->hash, found->newer_than_binary};
    return found != NULL;
}

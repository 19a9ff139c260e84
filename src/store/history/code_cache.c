#include "code_cache.h"

#include "../format/code_chunk.h"

CodeCache *code_cache_new(uint64_t limit_bytes)
{
    CodeCache *cache = g_new0(CodeCache, 1);
    cache->limit_bytes = limit_bytes;
    cache->chunks = chunk_list_new();
    cache->functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    cache->stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return cache;
}

CodeCache *code_cache_copy(const CodeCache *cache)
{
    CodeCache *copy = code_cache_new(cache->limit_bytes);
    for (guint i = 0; i < cache->chunks->len; i++)
        code_cache_add(copy, cache->chunks->pdata[i]);
    return copy;
}

void code_cache_free(CodeCache *cache)
{
    g_hash_table_unref(cache->functions);
    g_hash_table_unref(cache->stamps);
    g_ptr_array_unref(cache->chunks);
    g_free(cache);
}

void code_cache_add(CodeCache *cache, Chunk *chunk)
{
    g_ptr_array_add(cache->chunks, chunk_ref(chunk));
    cache->memory_bytes += chunk_memory_bytes(chunk);
    while (cache->limit_bytes > 0 && cache->memory_bytes > cache->limit_bytes) {
        cache->memory_bytes -= chunk_memory_bytes(cache->chunks->pdata[0]);
        g_ptr_array_remove_index(cache->chunks, 0);
        g_hash_table_remove_all(cache->functions);
        g_hash_table_remove_all(cache->stamps);
        cache->indexed = 0;
    }
}

static char *stamp_key(const char *module_id, const char *path)
{
    return g_strconcat(module_id, "\n", path, NULL);
}

static void update_index(CodeCache *cache)
{
    for (; cache->indexed < cache->chunks->len; cache->indexed++) {
        Chunk *chunk = cache->chunks->pdata[cache->indexed];
        g_autoptr(Code) code = code_decode(chunk, true);
        if (code == NULL) {
            read_error_note(&cache->read_error, chunk);
            continue;
        }
        const Module module = {.path = code->module_id, .build_id = code->module_id};
        g_hash_table_insert(cache->functions, code_key(&module, code->start), chunk);
        for (guint i = 0; i < code->stamps->len; i++) {
            SourceStamp stamp = g_array_index(code->stamps, SourceStamp, i);
            g_autofree char *key = stamp_key(code->module_id, g_steal_pointer(&stamp.path));
            /* The first was taken nearest to the build. */
            if (!g_hash_table_contains(cache->stamps, key))
                g_hash_table_insert(cache->stamps, g_steal_pointer(&key),
                                    g_memdup2(&stamp, sizeof stamp));
        }
    }
}

Code *code_cache_find_code(CodeCache *cache, const Module *module, uint64_t start)
{
    update_index(cache);
    g_autofree char *key = code_key(module, start);
    const Chunk *chunk = g_hash_table_lookup(cache->functions, key);
    Code *code = chunk != NULL ? code_decode(chunk, false) : NULL;
    if (chunk != NULL && code == NULL)
        read_error_note(&cache->read_error, chunk);
    return code;
}

bool code_cache_find_stamp(CodeCache *cache, const Module *module, const char *path,
                           SourceStamp *stamp)
{
    update_index(cache);
    g_autofree char *key = stamp_key(code_module_id(module), path);
    const SourceStamp *found = g_hash_table_lookup(cache->stamps, key);
    if (found != NULL)
        *stamp = (SourceStamp){path, found->hash, found->newer_than_binary};
    return found != NULL;
}

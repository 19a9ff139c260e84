/*
 * A store's chunks with the code of hot functions. They belong to no segment, so that a long
 * recording holds each function once.
 */
#pragma once

#include "../format/format.h"
#include "drilltop/model/code.h"
#include "read_error.h"

typedef struct {
    uint64_t limit_bytes;
    uint64_t memory_bytes;
    GPtrArray *chunks; /* oldest first */
    ReadError read_error;

    /* Built when first asked for, since most runs never look at code. */
    guint indexed;
    GHashTable *functions; /* to chunks */
    GHashTable *stamps;    /* to SourceStamp, without its path */
} CodeCache;

/* The oldest chunks go once they take more than `limit_bytes`; 0 keeps everything. */
CodeCache *code_cache_new(uint64_t limit_bytes);
CodeCache *code_cache_copy(const CodeCache *cache);
void code_cache_free(CodeCache *cache);
void code_cache_add(CodeCache *cache, Chunk *chunk);

/* See store_find_code() and store_find_stamp(). */
Code *code_cache_find_code(CodeCache *cache, const Module *module, uint64_t start);
bool code_cache_find_stamp(CodeCache *cache, const Module *module, const char *path,
                           SourceStamp *stamp);

/*
 * A store's chunks with the code of hot functions. They belong to no segment, so that a long
 * recording holds each function once.
 */
#pragma once

#include "../format/format.h"
#include "drilltop/model/code.h"
#include "read_error.h"

typedef struct CodeCache CodeCache;

/* The oldest chunks go once they take more than `limit_bytes`; 0 keeps everything. */
CodeCache *code_cache_new(uint64_t limit_bytes);
CodeCache *code_cache_copy(const CodeCache *code_cache);
void code_cache_free(CodeCache *code_cache);
void code_cache_add(CodeCache *code_cache, Chunk *chunk);
uint64_t code_cache_memory_bytes(const CodeCache *code_cache);
/* Of the chunks that it has looked at. */
ReadError code_cache_read_error(const CodeCache *code_cache);

/* These do what store.h says of their namesakes. */
Code *code_cache_find_code(CodeCache *code_cache, const Module *module, uint64_t start);
bool code_cache_find_stamp(CodeCache *code_cache, const Module *module, const char *path,
                           SourceStamp *stamp);

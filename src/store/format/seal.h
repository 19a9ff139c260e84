/* CHUNK_SEAL: says what a segment's sums were made from, so a reader knows when they are stale. */
#pragma once

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "format.h"

/* How many chunks a segment has. */
typedef struct {
    uint64_t definitions; /* CHUNK_DICTIONARY and CHUNK_NAMES */
    uint64_t samples;
} ChunkCounts;

typedef struct {
    uint32_t outline;
    uint64_t outline_chunks; /* how many of them the sums need */
    uint64_t sum_chunks;
    ChunkCounts sources;
} Seal;

/* In place of a profile, on names that the file with their segment has too. They do not count. */
#define LABEL_REPEATED 1

static inline void chunk_counts_add(ChunkCounts *counts, const ChunkLabel *label)
{
    counts->definitions += label->kind == CHUNK_DICTIONARY ||
                           (label->kind == CHUNK_NAMES && label->profile != LABEL_REPEATED);
    counts->samples += label->kind == CHUNK_SAMPLES;
}

static inline Chunk *seal_encode(const Seal *seal, uint32_t segment)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    bytes_put_varint(out, segment - seal->outline);
    bytes_put_varint(out, seal->outline_chunks);
    bytes_put_varint(out, seal->sum_chunks);
    bytes_put_varint(out, seal->sources.definitions);
    bytes_put_varint(out, seal->sources.samples);
    return chunk_encode((ChunkLabel){.kind = CHUNK_SEAL, .segment = segment}, out);
}

static inline bool seal_decode(const Chunk *chunk, Seal *seal)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    if (!chunk_decode(chunk, payload))
        return false;
    Cursor cursor = cursor_over(payload->data, payload->len);
    seal->outline = chunk_label(chunk)->segment - (uint32_t)cursor_varint(&cursor);
    seal->outline_chunks = cursor_varint(&cursor);
    seal->sum_chunks = cursor_varint(&cursor);
    seal->sources.definitions = cursor_varint(&cursor);
    seal->sources.samples = cursor_varint(&cursor);
    return !cursor.failed;
}

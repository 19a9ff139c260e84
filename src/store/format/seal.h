/*
 * A seal follows a segment's rollups, and counts the chunks that they were made from. If a reader
 * counts otherwise, a chunk was lost or names came later, and it reads the samples instead.
 */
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
    uint32_t rollup_dictionary;
    uint64_t rollup_dictionary_chunks; /* how many of its chunks the rollups need */
    uint64_t rollup_chunks;
    ChunkCounts sources;
} Seal;

/* The `profile` of a CHUNK_NAMES that an earlier file of the folder has too. Seals ignore it. */
#define CHUNK_REPEATS_NAMES 1

static inline void chunk_counts_add(ChunkCounts *counts, const ChunkInfo *info)
{
    counts->definitions += info->kind == CHUNK_DICTIONARY ||
                           (info->kind == CHUNK_NAMES && info->profile != CHUNK_REPEATS_NAMES);
    counts->samples += info->kind == CHUNK_SAMPLES;
}

static inline Chunk *seal_put_numbers(ChunkKind kind, uint32_t segment, const uint64_t *numbers,
                                      size_t count)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    for (size_t i = 0; i < count; i++)
        bytes_put_varint(out, numbers[i]);
    return chunk_encode((ChunkInfo){.kind = (uint8_t)kind, .segment = segment}, out);
}

static inline bool seal_read_numbers(const Chunk *chunk, uint64_t *numbers, size_t count)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    if (!chunk_decode(chunk, payload))
        return false;
    Cursor cursor = cursor_over(payload->data, payload->len);
    for (size_t i = 0; i < count; i++)
        numbers[i] = cursor_varint(&cursor);
    return !cursor.failed;
}

static inline Chunk *seal_encode(const Seal *seal, uint32_t segment)
{
    const uint64_t numbers[] = {segment - seal->rollup_dictionary, seal->rollup_dictionary_chunks,
                                seal->rollup_chunks, seal->sources.definitions,
                                seal->sources.samples};
    return seal_put_numbers(CHUNK_SEAL, segment, numbers, G_N_ELEMENTS(numbers));
}

static inline bool seal_decode(const Chunk *chunk, Seal *seal)
{
    uint64_t numbers[5] = {0};
    const bool valid = seal_read_numbers(chunk, numbers, G_N_ELEMENTS(numbers));
    *seal = (Seal){chunk_info(chunk)->segment - (uint32_t)numbers[0],
                   numbers[1],
                   numbers[2],
                   {numbers[3], numbers[4]}};
    return valid;
}

/* The most merged rollups that can start with one segment. */
#define MAX_SEGMENT_MERGED_ROLLUPS 8

typedef struct {
    uint32_t last;
    uint64_t segments; /* that have samples, from its first to its last */
    uint64_t chunks;
    uint64_t chunks_so_far; /* with those of smaller merged rollups that start where it does */
} MergedRollupSeal;

static inline Chunk *merged_rollup_seal_encode(const MergedRollupSeal *seal, uint32_t first)
{
    const uint64_t numbers[] = {seal->last - first, seal->segments, seal->chunks,
                                seal->chunks_so_far};
    return seal_put_numbers(CHUNK_MERGED_ROLLUP_SEAL, first, numbers, G_N_ELEMENTS(numbers));
}

static inline bool merged_rollup_seal_decode(const Chunk *chunk, MergedRollupSeal *seal)
{
    uint64_t numbers[4] = {0};
    const bool valid = seal_read_numbers(chunk, numbers, G_N_ELEMENTS(numbers));
    *seal = (MergedRollupSeal){chunk_info(chunk)->segment + (uint32_t)numbers[0], numbers[1],
                               numbers[2], numbers[3]};
    return valid && seal->segments > 0 && seal->chunks > 0 && seal->chunks <= seal->chunks_so_far;
}

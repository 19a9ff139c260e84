/*
 * A chunk is a header and a payload, usually compressed. It is the unit that threads hand over,
 * that a store keeps and that a file holds; docs/internals/format.md has the bytes. Chunks are
 * immutable and reference-counted, so threads can share them.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "drilltop/base/clock.h"
#include "drilltop/model/sample.h"

#define FORMAT_VERSION 2

typedef enum {
    CHUNK_META = 1,
    CHUNK_METRICS = 2,
    CHUNK_DICTIONARY = 3,
    CHUNK_NAMES = 4,
    CHUNK_SAMPLES = 5,
    CHUNK_LOSSES = 6,
    CHUNK_END = 7,
    CHUNK_USAGE = 8,
    CHUNK_ROLLUP_DICTIONARY = 9,
    CHUNK_ROLLUP_DICTIONARY_NAMES = 10,
    CHUNK_ROLLUP = 11,
    CHUNK_CODE = 12,
    CHUNK_SEAL = 13,
    CHUNK_INDEX = 14,
    CHUNK_MERGED_ROLLUP = 15,
    CHUNK_MERGED_ROLLUP_SEAL = 16,
    CHUNK_PAGE = 17,
    CHUNK_WATERMARK = 18,
} ChunkKind;

/* The part of a header that says what the chunk is. */
typedef struct {
    uint8_t kind;
    uint8_t profile;
    uint32_t segment;
    TimeRange range;
    bool version_1; /* it was written in that format version */
} ChunkInfo;

typedef struct Chunk Chunk;

/* Takes no ownership, and never blocks. False means that the chunk was dropped. */
typedef bool (*ChunkSink)(Chunk *chunk, void *user);

Chunk *chunk_ref(Chunk *chunk);
void chunk_unref(Chunk *chunk);
/* Takes over a chunk that was just encoded, and gives it compressed where that makes it smaller. */
Chunk *chunk_compress(Chunk *plain);
const ChunkInfo *chunk_info(const Chunk *chunk);
/* Its size in a file. */
size_t chunk_size_bytes(const Chunk *chunk);
/* Adds the samples and the losses that it holds to these totals. */
void chunk_count(const Chunk *chunk, uint64_t *samples, Losses *losses);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_unref)

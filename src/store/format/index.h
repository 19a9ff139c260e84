/*
 * CHUNK_INDEX: what the stretch of a file since the last one holds, so that a reader can leave the
 * stretch on the disk until a query needs it.
 */
#pragma once

#include "seal.h"

typedef struct {
    uint8_t profile; /* as the file has it */
    Losses losses;
} ProfileLosses;

/* Where one segment's dictionary, samples, losses and usage lie in the stretch. */
typedef struct {
    uint32_t segment;
    FileExtent extent;
    TimeRange range;
    ChunkCounts counts;
    uint64_t usage_end_ns;
    GArray *keyframes; /* their times, as uint64_t */
    GArray *losses;    /* ProfileLosses */
} IndexPart;

/* One page of metrics in the stretch. */
typedef struct {
    FileExtent extent;
    TimeRange range;
    uint32_t rows;
    FileExtent copy; /* its CHUNK_PAGE; empty for none */
    GBytes *summary; /* as summary_encode() makes it */
} IndexPage;

/* While it is being made, offsets count from the stretch's start and extents have no file. */
typedef struct {
    FileExtent stretch;
    uint64_t previous_bytes; /* the size of the index before the stretch; 0 for none */
    TimeRange range;
    GArray *eager; /* the offsets, as uint64_t, of chunks that a reader needs on opening */
    GArray *parts;
    GArray *pages;
} Index;

Index *index_new(void);
void index_free(Index *index);
/* It lasts until the next is added. */
IndexPart *index_add_part(Index *index, uint32_t segment);

Chunk *index_encode(const Index *index);
/*
 * Decodes a chunk that is still in its file, and that the caller alone holds. The result is cached
 * and lasts as long as the chunk. NULL where it is malformed.
 */
const Index *index_of(Chunk *chunk);

/* Whether chunks of this kind belong to a part. */
static inline bool index_part_holds(uint8_t kind)
{
    return (kind >= CHUNK_DICTIONARY && kind <= CHUNK_LOSSES) || kind == CHUNK_USAGE;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Index, index_free)

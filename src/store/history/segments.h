/*
 * The history of samples, losses and process usage: their chunks by segment, still compressed, and
 * a cache of the segments' decoded dictionaries. scan.c and rollup_reader.c query it.
 */
#pragma once

#include "../format/index.h"
#include "drilltop/store/store.h"
#include "read_error.h"

/* A rollup dictionary is kept as a segment too, which has nothing but definitions. */
typedef struct {
    uint32_t id;
    TimeRange range;
    uint64_t memory_bytes;
    ChunkCounts counts;
    GArray *keyframes;      /* their times, as uint64_t */
    GPtrArray *definitions; /* CHUNK_DICTIONARY and CHUNK_NAMES */
    GPtrArray *rows;        /* CHUNK_SAMPLES, CHUNK_LOSSES and CHUNK_USAGE */
    GPtrArray *rollups;
    Seal seal; /* all zeros where it has none */
    /* The merged rollups that start with it; NULL until there is one. */
    GPtrArray *merged_rollups;   /* CHUNK_MERGED_ROLLUP */
    GArray *merged_rollup_seals; /* MergedRollupSeal, of those that are whole */

    /* What indexes say of its chunks that are still on the disk. They come before those above. */
    GArray *extents;
    GArray *losses; /* ProfileLosses */

    /* The cache. */
    GPtrArray *all_definitions; /* with those of the extents */
    GPtrArray *all_rows;
    Dictionary *dictionary;
    guint applied;  /* definitions that the dictionary holds */
    bool malformed; /* one of those definitions could not be decoded */
    uint64_t cached_bytes;
    GList cache_link;
} StoredSegment;

typedef struct {
    GTree *segments; /* by id */
    GTree *rollup_dictionaries;
    uint64_t first_id;     /* older segments have been dropped */
    uint64_t memory_bytes; /* without the cache */
    GQueue cache;          /* the most recently used first */
    uint64_t cached_bytes;
    uint64_t cache_limit_bytes;
    ReadError read_error;
    bool (*interrupt)(void *user); /* see store_set_interrupt() */
    void *interrupt_user;
} SegmentSet;

SegmentSet *segments_new(uint64_t cache_bytes);
SegmentSet *segments_copy(const SegmentSet *set);
void segments_free(SegmentSet *set);

/* Keeps the kinds that it needs. Of the others it notes only how far their segment reaches. */
void segments_add_chunk(SegmentSet *set, Chunk *chunk);
void segments_add_part(SegmentSet *set, const IndexPart *part);
/* Drops the oldest segment and gives the time it ended. False where only one is left. */
bool segments_drop_oldest(SegmentSet *set, uint64_t *end_ns);
bool segments_interrupted(const SegmentSet *set);

/* The segment after `previous`, or the first. NULL past the last. */
StoredSegment *segments_next(const SegmentSet *set, const StoredSegment *previous);
/*
 * These two are valid until another segment is loaded. An interruption leaves the dictionary
 * partial, and the next call goes on with it.
 */
const GPtrArray *segments_load_rows(SegmentSet *set, StoredSegment *segment);
const Dictionary *segments_load_dictionary(SegmentSet *set, StoredSegment *segment);
/* The dictionary of the segment's rollups; NULL where it has none, or they are stale. */
StoredSegment *segments_rollup_dictionary_of(const SegmentSet *set, const StoredSegment *segment);

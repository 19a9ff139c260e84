/* The inside of a SegmentSet, which segments.c keeps and scan.c and sum_feed.c read. */
#pragma once

#include "segments.h"

/* An rollup dictionary is kept as one too, with nothing but definitions. */
typedef struct {
    uint32_t id;
    TimeRange range;
    uint64_t memory_bytes;
    ChunkCounts counts;
    GArray *keyframes;      /* their times, as uint64_t */
    GPtrArray *definitions; /* CHUNK_DICTIONARY and CHUNK_NAMES */
    GPtrArray *rows;        /* CHUNK_SAMPLES, CHUNK_LOSSES and CHUNK_USAGE */
    GPtrArray *sums;
    Seal seal; /* all zeros where it has none */
    /* The merged rollups that start with it; NULL until there is one. */
    GPtrArray *bundled;          /* CHUNK_MERGED_ROLLUP */
    GArray *merged_rollup_seals; /* BundleSeal, of those that are whole */

    /* What indexes say of its chunks that are still on the disk. They come before those above. */
    GArray *extents;
    GArray *losses; /* ProfileLosses */

    /* The cache. */
    GPtrArray *all_definitions; /* with those of the extents */
    GPtrArray *all_rows;
    Dictionary *dictionary;
    guint applied;  /* definitions that the dictionary holds */
    bool malformed; /* one of those was */
    uint64_t cached_bytes;
    GList cache_link;
} StoredSegment;

struct SegmentSet {
    GTree *segments;
    GTree *rollup_dictionarys;
    uint64_t first_id; /* older segments have been dropped */
    uint64_t memory_bytes;
    GQueue cache; /* the most recently used first */
    uint64_t cached_bytes;
    uint64_t cache_limit_bytes;
    ReadError read_error;
    bool (*interrupt)(void *user);
    void *interrupt_user;
};

/* The segment after `previous`, or the first. NULL past the last. */
StoredSegment *segments_next(const SegmentSet *set, const StoredSegment *previous);
/*
 * These two are valid until another segment is loaded. An interruption leaves the dictionary short,
 * and the next call goes on with it.
 */
const GPtrArray *segments_load_rows(SegmentSet *set, StoredSegment *segment);
const Dictionary *segments_load_dictionary(SegmentSet *set, StoredSegment *segment);
/* The rollup dictionary of the segment's sums; NULL where it has none, or they are stale or
 * incomplete. */
StoredSegment *segments_rollup_dictionary_of(const SegmentSet *set, const StoredSegment *segment);

/* The heap summary of a window: each heap profile's total and top callers, and the block sizes. */
#pragma once

#include "drilltop/model/heap.h"
#include "drilltop/query/hotspots.h"
#include "drilltop/store/writer.h"

typedef struct {
    const Profile *profile;
    const char *key; /* the last part of the profile's name */
    Tally *tally;
    GArray *owners; /* of Hotspot: the allocator's callers, heaviest first */
} HeapFigure;

typedef struct {
    uint64_t min_bytes;
    uint64_t max_bytes;
    uint64_t allocations;
    uint64_t allocated_bytes;
} HeapSizes;

typedef struct {
    HeapFigure figures[WRITER_MAX_PROFILES]; /* one for each profile with PROFILE_ALLOCATIONS */
    uint32_t figure_count;
    const Profile *counts; /* the one that counts allocations */
    /* By powers of two, from the smallest that was asked for to the largest. */
    HeapSizes sizes[HEAP_SIZE_CLASSES];
    uint32_t size_count;
    uint64_t allocations;
    uint64_t allocated_bytes;
} HeapSummary;

/* The profile that counts allocations; NULL unless the store was collected with --heap. */
const Profile *heap_find_counts(const Store *store);

/* The store must have a heap. The query's own profile plays no part. */
HeapSummary *heap_summary_new(Store *store, const Query *query);
void heap_summary_free(HeapSummary *summary);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapSummary, heap_summary_free)

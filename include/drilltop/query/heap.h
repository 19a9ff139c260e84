/* A window's heap at a glance: every heap profile's total and owners, and the sizes asked for. */
#pragma once

#include "drilltop/model/heap.h"
#include "drilltop/query/hotspots.h"

#define HEAP_FIGURE_COUNT 7

typedef struct {
    const Profile *profile;
    const char *key;   /* the profile's name without "heap." */
    const char *title; /* "Leaked at exit" */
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
    HeapFigure figures[HEAP_FIGURE_COUNT];
    /* By powers of two, from the smallest that was asked for to the largest. */
    HeapSizes sizes[HEAP_SIZE_CLASSES];
    uint32_t size_count;
    uint64_t allocations;
    uint64_t allocated_bytes;
} HeapSummary;

/* Whether the store was collected with --heap. */
bool heap_is_recorded(const Store *store);

/* The store must have a heap. The query's own profile plays no part. */
HeapSummary *heap_summary_new(Store *store, const Query *query);
void heap_summary_free(HeapSummary *summary);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapSummary, heap_summary_free)

/*
 * What an excerpt needs of the profiles that hold allocations and releases. A window's figures rest
 * on blocks that were allocated before it and on those freed after it, so its own rows are not
 * enough.
 */
#pragma once

#include "drilltop/model/heap.h"
#include "drilltop/query/query.h"

#define HEAP_EXCERPT_MAX_ROWS 2

typedef struct HeapExcerpt HeapExcerpt;

/* A row to write, with new values for the labels `entry` and `cohort`. */
typedef struct {
    Sample sample;
    HeapEntry entry;
    uint64_t cohort;
} HeapRow;

/* `partial` says that the excerpt leaves out some of the samples of its range. */
HeapExcerpt *heap_excerpt_new(const Store *store, TimeRange range, bool partial);
void heap_excerpt_free(HeapExcerpt *heap);

/* Comes before the rows of each dictionary, in both passes. */
void heap_excerpt_begin(HeapExcerpt *heap, const Profile *profile, const Dictionary *dictionary);
/* The first pass: every row of entries_of_cohorts(), and whether the excerpt wants its sample. */
void heap_excerpt_note(HeapExcerpt *heap, const SampleBlock *block, size_t index, bool wanted);
/*
 * The second: what to write for one uncut row, from any time up to the range's end. The first
 * result keeps the row's stack and other labels, and a second does not. Returns how many there are.
 */
size_t heap_excerpt_rows(const HeapExcerpt *heap, const SampleBlock *block, size_t index,
                         bool wanted, HeapRow out[HEAP_EXCERPT_MAX_ROWS]);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapExcerpt, heap_excerpt_free)

/*
 * What an excerpt needs of the profiles that hold allocations and releases. A window's figures rest
 * on blocks that were allocated before it and on those freed after it, so its own rows are not
 * enough.
 */
#pragma once

#include "../scan/heap_entries.h"
#include "drilltop/base/idmap.h"

#define HEAP_EXCERPT_MAX_ROWS 2

typedef struct {
    TimeRange range;
    uint64_t base_ns;   /* no interval that reaches into the range starts before it */
    bool partial;       /* the excerpt leaves out some of the samples of its range */
    EntryReader reader; /* the caller starts it on each dictionary, in both passes */
    IdMap ids; /* renumbers the wanted cohorts from 1, since each run of a folder reuses numbers */
    GArray *releases; /* by that number; entry 0 takes those of all other cohorts */
} HeapExcerpt;

/* A row to write, with new values for the labels `entry` and `cohort`. */
typedef struct {
    Sample sample;
    HeapEntry entry;
    uint64_t cohort;
} HeapRow;

HeapExcerpt heap_excerpt_start(const Store *store, TimeRange range, bool partial);
void heap_excerpt_clear(HeapExcerpt *heap);

/* The first pass: every row of entries_of_cohorts(), and whether the excerpt wants its sample. */
void heap_excerpt_note(HeapExcerpt *heap, const SampleBlock *block, size_t index, bool wanted);
/*
 * The second: what to write for one uncut row, from any time up to the range's end. The first
 * result keeps the row's stack and other labels, and a second does not. Returns how many there are.
 */
size_t heap_excerpt_rows(const HeapExcerpt *heap, const SampleBlock *block, size_t index,
                         bool wanted, HeapRow out[HEAP_EXCERPT_MAX_ROWS]);

/*
 * What an excerpt needs of `heap.live` and `heap.peak`. A window's figures rest on blocks that were
 * allocated before it and on those freed after it, so its own rows are not enough.
 */
#pragma once

#include "drilltop/store/save.h"

#define HEAP_EXCERPT_MAX_ROWS 2

typedef struct HeapExcerpt HeapExcerpt;

/* `subset` may be NULL. */
HeapExcerpt *heap_excerpt_new(Store *store, TimeRange range, const Subset *subset);
void heap_excerpt_free(HeapExcerpt *heap);

bool heap_excerpt_covers(const Profile *profile);
/*
 * What to write for one uncut row of such a profile, from any time up to the range's end. The first
 * keeps the row's task and stack, and a second has neither. Returns how many there are.
 */
size_t heap_excerpt_rows(const HeapExcerpt *heap, const Profile *profile, Sample row,
                         bool task_wanted, Sample out[HEAP_EXCERPT_MAX_ROWS]);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapExcerpt, heap_excerpt_free)

/* Adds up the sums of segments in a row into bundles, and those into larger ones. */
#pragma once

#include "../format/sum_rows.h"

typedef struct Bundler Bundler;

/* The sink gets the bundles and their seals, during bundler_add(). */
/* It borrows `sets`, which has to give the order that its members' rows are in. */
Bundler *bundler_new(LabelSets *sets, ChunkSink sink, void *user);
void bundler_free(Bundler *bundler);

/* Keeps the next segment's chunks of sums, which come by rising profile. */
void bundler_add(Bundler *bundler, uint32_t segment, GPtrArray *sums);
/* Forgets them all, since the next segment has another outline. */
void bundler_reset(Bundler *bundler);

/* Adds up the sums of segments in a row into bundles, and those into larger ones. */
#pragma once

#include "../format/format.h"

typedef struct Bundler Bundler;

/* The sink gets the bundles and their seals, during bundler_add(). */
Bundler *bundler_new(ChunkSink sink, void *user);
void bundler_free(Bundler *bundler);

/* Keeps the next segment's chunks of sums, which come by rising profile. */
void bundler_add(Bundler *bundler, uint32_t segment, GPtrArray *sums);
/* Forgets them all, since the next segment has another outline. */
void bundler_reset(Bundler *bundler);

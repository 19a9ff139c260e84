/*
 * Adds up the rollups of every four successive segments into a merged rollup, every four of those
 * into a larger one, and so on. A query over a long window then reads only a few.
 */
#pragma once

#include "../format/rollup_rows.h"

typedef struct RollupMerger RollupMerger;

/* It borrows `sets`, the label sets that the rollups were sorted by. Its chunks go to the sink. */
RollupMerger *rollup_merger_new(LabelSets *sets, ChunkSink sink, void *user);
void rollup_merger_free(RollupMerger *merger);

/* Keeps the next segment's rollup chunks, which come by rising profile. */
void rollup_merger_add(RollupMerger *merger, uint32_t segment, GPtrArray *rollups);
/* Forgets them all, since the next segment has another rollup dictionary. */
void rollup_merger_reset(RollupMerger *merger);

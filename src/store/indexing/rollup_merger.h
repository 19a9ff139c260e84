/* Adds up the sums of segments in a row into merged rollups, and those into larger ones. */
#pragma once

#include "../format/rollup_rows.h"

typedef struct RollupMerger RollupMerger;

/* The sink gets the merged rollups and their seals, during rollup_merger_add(). */
/* It borrows `sets`, which has to give the order that its members' rows are in. */
RollupMerger *rollup_merger_new(LabelSets *sets, ChunkSink sink, void *user);
void rollup_merger_free(RollupMerger *rollup_merger);

/* Keeps the next segment's chunks of sums, which come by rising profile. */
void rollup_merger_add(RollupMerger *rollup_merger, uint32_t segment, GPtrArray *sums);
/* Forgets them all, since the next segment has another rollup dictionary. */
void rollup_merger_reset(RollupMerger *rollup_merger);

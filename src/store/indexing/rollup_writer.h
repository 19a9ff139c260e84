/* Watches the chunks that go into a file, and sums each segment's samples once it is over. */
#pragma once

#include "../format/format.h"

typedef struct RollupWriter RollupWriter;

/* The sink gets the rollup dictionarys, sums, merged rollups and seals, during the calls below. */
RollupWriter *rollup_writer_new(ChunkSink sink, void *user);
void rollup_writer_free(RollupWriter *rollup_writer);

void rollup_writer_add(RollupWriter *rollup_writer, Chunk *chunk);
/* MetricStats the segments that are left. */
void rollup_writer_finish(RollupWriter *rollup_writer);

/* Watches the chunks that go into a file, and makes each segment's rollups once it is complete. */
#pragma once

#include "../format/format.h"

typedef struct RollupWriter RollupWriter;

/* The sink gets the rollups, their dictionaries and their seals, during the calls below. */
RollupWriter *rollup_writer_new(ChunkSink sink, void *user);
void rollup_writer_free(RollupWriter *writer);

void rollup_writer_add(RollupWriter *writer, Chunk *chunk);
/* Rolls up the segments that are left. */
void rollup_writer_finish(RollupWriter *writer);

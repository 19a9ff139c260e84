/* Watches the chunks that go into a file, and sums each segment's samples once it is over. */
#pragma once

#include "../format/format.h"

typedef struct Summarizer Summarizer;

/* The sink gets the outlines, sums, bundles and seals, during the calls below. */
Summarizer *summarizer_new(ChunkSink sink, void *user);
void summarizer_free(Summarizer *summarizer);

void summarizer_add(Summarizer *summarizer, Chunk *chunk);
/* Sums the segments that are left. */
void summarizer_finish(Summarizer *summarizer);

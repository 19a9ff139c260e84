/* Passes on the chunks of one file, and adds the sums and the index that make it quick to read. */
#pragma once

#include "../format/format.h"

typedef struct Binder Binder;

/* The sink has to append each chunk to the file, which holds only its header so far. */
Binder *binder_new(ChunkSink sink, void *user);
void binder_free(Binder *binder);

/* CHUNK_END goes out last, after all that is still to be summed and indexed. */
void binder_add(Binder *binder, Chunk *chunk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binder, binder_free)

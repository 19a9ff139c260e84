/* Passes on the chunks of one file, and adds the sums and the index that make it quick to read. */
#pragma once

#include "../format/format.h"

typedef struct IndexWriter IndexWriter;

/* The sink has to append each chunk to the file, which holds only its header so far. */
IndexWriter *index_writer_new(ChunkSink sink, void *user);
void index_writer_free(IndexWriter *index_writer);

/* CHUNK_END goes out last, after all that is still to be summed and indexed. */
void index_writer_add(IndexWriter *index_writer, Chunk *chunk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexWriter, index_writer_free)

/*
 * The indexing/ folder makes a large file quick to open and to query. The index writer passes on
 * the chunks of one file, and adds indexes, rollups and copies of scattered pages between them. All
 * of those are derived: a reader gives the same answers without them, only more slowly.
 */
#pragma once

#include "../format/format.h"

typedef struct IndexWriter IndexWriter;

/* The sink has to append each chunk to the file, which holds only its header so far. */
IndexWriter *index_writer_new(ChunkSink sink, void *user);
void index_writer_free(IndexWriter *writer);

/* CHUNK_END goes out last, after the remaining rollups and the last index. */
void index_writer_add(IndexWriter *writer, Chunk *chunk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexWriter, index_writer_free)

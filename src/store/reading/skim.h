/* Opens a file by its index, rather than by reading all of it. */
#pragma once

#include "../format/format.h"

/* A recording up to this size is read and checked whole, which finds any damage at once. */
#define UNSKIMMED_BYTES (UINT64_C(4) << 20)

/*
 * The chunks that stand for the file up to `*tail_offset`, last first: its indexes, and the loose
 * chunks that each lists. NULL where it has none, or they do not lead back to its header.
 */
GPtrArray *skim_file(ChunkFile *file, uint64_t size_bytes, uint64_t *tail_offset);

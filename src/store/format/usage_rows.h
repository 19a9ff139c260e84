/* CHUNK_USAGE: the processes' usage in the column codec. */
#pragma once

#include "drilltop/store/store.h"
#include "rows.h"

/* The `profile` in the header of a chunk that starts with a keyframe. */
#define CHUNK_STARTS_KEYFRAME 1

void usage_rows_append(Rows *rows, const Usage *usage, uint32_t task);
/* Empties the table into a chunk. */
Chunk *usage_rows_encode(Rows *rows, uint32_t segment);
/* Visits the rows that end at `from_ns` or later. */
void usage_rows_visit(const Rows *rows, const Dictionary *dictionary, uint64_t from_ns,
                      UsageVisitor visit, void *user);

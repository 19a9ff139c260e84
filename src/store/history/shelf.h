/*
 * A store's chunks with the code of hot functions. They belong to no segment, so that a long
 * recording holds each function once.
 */
#pragma once

#include "../format/format.h"
#include "drilltop/model/code.h"
#include "mishap.h"

typedef struct Shelf Shelf;

/* The oldest chunks go once they take more than `limit_bytes`; 0 keeps everything. */
Shelf *shelf_new(uint64_t limit_bytes);
Shelf *shelf_copy(const Shelf *shelf);
void shelf_free(Shelf *shelf);
void shelf_add(Shelf *shelf, Chunk *chunk);
uint64_t shelf_memory_bytes(const Shelf *shelf);
/* Of the chunks that it has looked at. */
Mishap shelf_mishap(const Shelf *shelf);

/* These do what store.h says of their namesakes. */
Code *shelf_find_code(Shelf *shelf, const Module *module, uint64_t start);
bool shelf_find_stamp(Shelf *shelf, const Module *module, const char *path, SourceStamp *stamp);

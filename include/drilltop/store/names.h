/* Collects the names of one segment's frames into a chunk, which replaces their earlier names. */
#pragma once

#include "drilltop/model/stack.h"
#include "drilltop/store/chunk.h"

typedef struct NameBatch NameBatch;

NameBatch *name_batch_new(uint32_t segment);
/* Copies the naming. Returns false once the batch is full and has to be finished. */
bool name_batch_add(NameBatch *batch, uint32_t frame, const Naming *naming);
/* Frees the batch. The chunk is for the caller to unref. */
Chunk *name_batch_finish(NameBatch *batch);

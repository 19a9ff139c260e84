/* Tells which object a sample's data address is in. */
#pragma once

#include "drilltop/capture/profiler.h"
#include "drilltop/image/regions.h"
#include "drilltop/sampler/record.h"

/* Its pointers are valid until the next call on the Spaces. */
typedef struct {
    ObjectKind kind;
    Location location; /* of a global, or of a block's allocator; else it has no module */
    const char *path;  /* of a mapped file, or NULL */
} SampledObject;

/* `heap` may be NULL, and `stack_pointer` 0. */
SampledObject object_find(Spaces *spaces, struct Heap *heap, const Record *record,
                          uint64_t stack_pointer);

/* Damage that shows only when a query reads a chunk. */
#pragma once

#include "../format/limit.h"

/* All zeros is none. */
typedef struct {
    bool failed;
    Limit passed; /* the first limit that made a decoder fail */
} ReadError;

/* Says that a decoder has rejected the chunk. */
static inline void read_error_note(ReadError *read_error, const Chunk *chunk)
{
    read_error->failed = true;
    if (read_error->passed == LIMIT_NONE)
        read_error->passed = chunk_refusal(chunk);
}

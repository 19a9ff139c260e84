/* Damage that shows only when a query reads a chunk. */
#pragma once

#include "../format/limit.h"

/* All zeros is none. */
typedef struct {
    bool met;
    Limit passed; /* the first that was behind it */
} Mishap;

/* Says that a decoder has rejected the chunk. */
static inline void mishap_note(Mishap *mishap, const Chunk *chunk)
{
    mishap->met = true;
    if (mishap->passed == LIMIT_NONE)
        mishap->passed = chunk_refusal(chunk);
}

/* Finds the innermost of many ranges that may nest. Add them, finish, then search. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint64_t end;
    uint32_t value;     /* of ranges with one start, the greater value is the inner */
    uint32_t enclosing; /* the position of the range that was open at `start`, plus one */
} IndexedRange;

GArray *range_index_new(void);
void range_index_add(GArray *index, uint64_t start, uint64_t end, uint32_t value);
void range_index_finish(GArray *index);

/* NULL where no range covers the point. */
const IndexedRange *range_index_find(const GArray *index, uint64_t point);
/* The next range outwards from `inner` that covers the point, or NULL. */
const IndexedRange *range_index_outer(const GArray *index, const IndexedRange *inner,
                                      uint64_t point);

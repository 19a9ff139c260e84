#include "range_index.h"

#include <stdbool.h>

#include "drilltop/base/search.h"

GArray *range_index_new(void)
{
    return g_array_new(false, false, sizeof(IndexedRange));
}

void range_index_add(GArray *index, uint64_t start, uint64_t end, uint32_t value)
{
    const IndexedRange range = {start, end, value, 0};
    if (start < end)
        g_array_append_val(index, range);
}

static int compare_ranges(const void *left, const void *right)
{
    const IndexedRange *a = left;
    const IndexedRange *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

/* From the range at `position` - 1 outwards, the first still open at the point; plus one. */
static uint32_t first_open(const GArray *index, uint32_t position, uint64_t point)
{
    while (position > 0 && g_array_index(index, IndexedRange, position - 1).end <= point)
        position = g_array_index(index, IndexedRange, position - 1).enclosing;
    return position;
}

static const IndexedRange *range_before(const GArray *index, uint32_t position)
{
    return position > 0 ? &g_array_index(index, IndexedRange, position - 1) : NULL;
}

void range_index_finish(GArray *index)
{
    g_array_sort(index, compare_ranges);
    for (uint32_t i = 0; i < index->len; i++) {
        IndexedRange *range = &g_array_index(index, IndexedRange, i);
        range->enclosing = first_open(index, i, range->start);
    }
}

const IndexedRange *range_index_find(const GArray *index, uint64_t point)
{
    const uint32_t started =
        SEARCH_FIRST(i, 0, index->len, g_array_index(index, IndexedRange, i).start > point);
    return range_before(index, first_open(index, started, point));
}

const IndexedRange *range_index_outer(const GArray *index, const IndexedRange *inner,
                                      uint64_t point)
{
    return range_before(index, first_open(index, inner->enclosing, point));
}

/*
 * How a metric's values are coded, in chunks and in memory: scaled to integers by its decimals,
 * then one varint each, 0 for a gap and otherwise one more than the zigzag step from the last
 * value.
 */
#pragma once

#include <math.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "drilltop/model/metric.h"

/* Keeps every step between two values inside 63 bits. */
#define CODES_MAX_VALUE (INT64_C(1) << 61)

static inline double codes_scale(uint8_t decimals)
{
    const double scales[METRIC_MAX_DECIMALS + 1] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    return scales[MIN(decimals, METRIC_MAX_DECIMALS)];
}

static inline void codes_put_gaps(GByteArray *out, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        bytes_put_varint(out, 0);
}

static inline void codes_put(GByteArray *out, int64_t *last, int64_t value)
{
    bytes_put_varint(out, zigzag_encode((uint64_t)value - (uint64_t)*last) + 1);
    *last = value;
}

/* Moves `value` on to the next one. False is a gap, which leaves it alone. */
static inline bool codes_next(Cursor *codes, int64_t *value)
{
    const uint64_t code = cursor_varint(codes);
    if (code != 0)
        *value = (int64_t)((uint64_t)*value + zigzag_decode(code - 1));
    return code != 0;
}

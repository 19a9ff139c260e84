/*
 * A watermark is the time up to which a recording has all of its samples, process usage and names.
 * The writer states it in a chunk of kind CHUNK_WATERMARK. Whoever waits for a stretch of time to
 * be complete goes by watermark_in_effect(), the only place that guesses how late data can be.
 */
#pragma once

#include <glib.h>

#include "drilltop/base/clock.h"

/* Nobody waits longer than this for a collector that is stuck. */
#define WATERMARK_LONGEST_LAG_NS (60 * NS_PER_S)
/* For a recording that states none, such as one of release 0.1. */
#define WATERMARK_ASSUMED_LAG_NS (15 * NS_PER_S)

/* `stated_ns` is the highest watermark so far, or 0; `latest_ns` is where the newest data ends. */
static inline uint64_t watermark_in_effect(uint64_t stated_ns, uint64_t latest_ns)
{
    const uint64_t lag_ns = stated_ns != 0 ? WATERMARK_LONGEST_LAG_NS : WATERMARK_ASSUMED_LAG_NS;
    return MAX(stated_ns, latest_ns - MIN(latest_ns, lag_ns));
}

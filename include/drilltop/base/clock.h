/* Clocks and time ranges. Every time in drilltop is CLOCK_MONOTONIC in nanoseconds, so that metrics
 * and samples line up, unless its name says "wall". */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Half open: from_ns is inside and to_ns is not. */
typedef struct {
    uint64_t from_ns;
    uint64_t to_ns;
} TimeRange;

#define TIME_RANGE_ALL ((TimeRange){0, INT64_MAX})

/* CLOCK_MONOTONIC. */
uint64_t clock_now_ns(void);
/* CLOCK_REALTIME. Only for display, because it can jump. */
int64_t clock_wall_ns(void);
/* The CPU time of all this process's threads. */
uint64_t clock_cpu_ns(void);
/* The same for the calling thread alone. */
uint64_t clock_thread_cpu_ns(void);
/* Clamps to what fits, about the years 1678 to 2262, because a file can have any date. */
int64_t clock_timespec_ns(struct timespec time);

static inline uint64_t range_length_ns(TimeRange range)
{
    return range.to_ns > range.from_ns ? range.to_ns - range.from_ns : 0;
}

static inline bool range_contains(TimeRange range, uint64_t time_ns)
{
    return time_ns >= range.from_ns && time_ns < range.to_ns;
}

static inline bool range_covers(TimeRange outer, TimeRange inner)
{
    return outer.from_ns <= inner.from_ns && inner.to_ns <= outer.to_ns;
}

static inline TimeRange range_intersect(TimeRange a, TimeRange b)
{
    return (TimeRange){a.from_ns > b.from_ns ? a.from_ns : b.from_ns,
                       a.to_ns < b.to_ns ? a.to_ns : b.to_ns};
}

static inline bool range_overlaps(TimeRange a, TimeRange b)
{
    return range_length_ns(range_intersect(a, b)) > 0;
}

/* Spreads `amount` evenly over `whole`, which must not be empty, and returns what falls in `part`.
 * The shares of adjacent parts add up exactly. */
uint64_t range_share(TimeRange whole, TimeRange part, uint64_t amount);

/* The shortest range that holds both. An empty range adds nothing. */
static inline TimeRange range_union(TimeRange a, TimeRange b)
{
    if (range_length_ns(a) == 0 || range_length_ns(b) == 0)
        return range_length_ns(b) == 0 ? a : b;
    return (TimeRange){a.from_ns < b.from_ns ? a.from_ns : b.from_ns,
                       a.to_ns > b.to_ns ? a.to_ns : b.to_ns};
}

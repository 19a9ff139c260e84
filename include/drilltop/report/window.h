/* What most reports are about: one query of a store, with its tally. */
#pragma once

#include "drilltop/query/tally.h"

typedef struct {
    Store *store;
    Query query;
    Tally *tally;
    const char *const *beside; /* more profiles or parts to show: NULL-terminated, or NULL */
} Window;

/* Seconds since the run began. */
double window_seconds(const Store *store, uint64_t time_ns);
/* Local time in ISO 8601, to the millisecond. For the caller to free, like the next two. */
char *window_clock_time(const Store *store, uint64_t time_ns);
/* The part of `range` that the store covers, in clock time and in seconds since the start. */
char *window_describe_range(const Store *store, TimeRange range);
/* The profile, its weight, and how many samples are behind it, lost, throttled and truncated. */
char *window_describe_samples(const Window *window);

/*
 * Finds *spikes*: times when a metric stands well above its usual level. Spikes of several metrics
 * that happen together form an *incident*. docs/internals/methods.md has the method.
 */
#pragma once

#include "drilltop/store/store.h"

typedef struct {
    const Metric *metric;
    TimeRange range;
    double peak;
    double baseline;
    double size;       /* height and length in one figure, comparable between metrics */
    uint32_t incident; /* set by spikes_group() */
} Spike;

/*
 * Whether the metric is searched by default: a rise means trouble, and no other metric covers it.
 */
bool spikes_watched(const Metric *metric);

/* Appends the metric's spikes that touch `range` to a GArray of Spike, in time order. */
void spikes_find(Store *store, const Metric *metric, TimeRange range, GArray *spikes);

/* Gives one value between each of `count` + 1 edges and the next. */
typedef void (*SpikeReader)(const uint64_t *edges_ns, size_t count, double *values, void *user);

/* The same for a series that is not among the store's metrics. `metric` only describes it. */
void spikes_find_in(Store *store, const Metric *metric, SpikeReader read, void *user,
                    TimeRange range, GArray *spikes);

/*
 * Numbers the incidents from 1: spikes of different metrics that begin together or mostly overlap.
 * It sorts the array by incident, and within one by what tells most about a cause.
 */
void spikes_group(GArray *spikes);
/* Then numbers and sorts the incidents again, by their largest spike, from large to small. */
void spikes_put_largest_first(GArray *spikes);

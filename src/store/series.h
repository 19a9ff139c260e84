/*
 * The metrics' history: a ring of blocks of intervals. Each block keeps a metric's coded values and
 * their summary, so a bucket of any width costs its two edge blocks plus sums, and is exact.
 */
#pragma once

#include "drilltop/model/metric.h"
#include "format.h"

typedef struct SeriesSet SeriesSet;

SeriesSet *series_new(void);
SeriesSet *series_copy(const SeriesSet *set);
void series_free(SeriesSet *set);

/* Values may come before their descriptor. Ids of one name share a series. */
void series_describe(SeriesSet *set, uint32_t id, const Metric *metric);
/* False where the chunk is malformed or out of order. */
bool series_add_chunk(SeriesSet *set, const Chunk *chunk);
/* Drops the blocks that end by `time_ns`, and the metrics that this leaves empty. */
void series_drop_before(SeriesSet *set, uint64_t time_ns);
uint64_t series_memory_bytes(const SeriesSet *set);

/* These do what store.h says of their namesakes. */
const Metric *series_metric(const SeriesSet *set, uint32_t index);
const Metric *series_find_metric(const SeriesSet *set, const char *name);
size_t series_interval_count(const SeriesSet *set);
TimeRange series_interval(const SeriesSet *set, size_t index);
size_t series_interval_at(const SeriesSet *set, uint64_t time_ns);
void series_values(const SeriesSet *set, const char *metric, size_t first, size_t count,
                   double *values);
void series_summarize(const SeriesSet *set, const char *metric, const uint64_t *edges_ns,
                      size_t count, Summary *summaries);

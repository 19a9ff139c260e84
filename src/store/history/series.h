/*
 * The metrics' history, by name. It is kept in pages that each know their sums, so a bucket of any
 * width costs its two edge pages plus sums, and is exact.
 */
#pragma once

#include "drilltop/model/metric.h"
#include "pages.h"

typedef struct SeriesSet SeriesSet;

SeriesSet *series_new(void);
SeriesSet *series_copy(const SeriesSet *set);
void series_free(SeriesSet *set);

/* Where its values are added. */
PageSet *series_pages(const SeriesSet *set);
/* Tells how far the data reaches. Metrics that are described or get values count as seen then. */
void series_set_time(SeriesSet *set, uint64_t time_ns);
/* Values may come before their descriptor. Ids of one name share a series. */
void series_describe(SeriesSet *set, uint32_t id, const Metric *metric);
/* Whether a new metric was left out because there were MAX_TABLE_ENTRIES. */
bool series_overflowed(const SeriesSet *set);
/* Drops the pages that end by `time_ns`, and the metrics that were last seen before it. */
void series_drop_before(SeriesSet *set, uint64_t time_ns);
uint64_t series_memory_bytes(const SeriesSet *set);

/* These do what store.h says of their namesakes. */
const Metric *series_metric(const SeriesSet *set, uint32_t index);
uint32_t series_first_new_metric(const SeriesSet *set, uint64_t *seen);
const Metric *series_find_metric(const SeriesSet *set, const char *name);
TimeRange series_interval(const SeriesSet *set, size_t index);
size_t series_interval_at(const SeriesSet *set, uint64_t time_ns);
void series_values(const SeriesSet *set, const char *metric, size_t first, size_t count,
                   double *values);
void series_summarize(const SeriesSet *set, const char *metric, const uint64_t *edges_ns,
                      size_t count, Summary *summaries);

/*
 * A chart's values, one for each dot (half a column). They are kept between frames, so that only
 * new dots are queried.
 */
#pragma once

#include "query_cache.h"
#include "timeline.h"

/* What a series shows. */
typedef struct {
    Store *store;
    const char *metric; /* its highest value in each dot; NULL for the two below */
    const Scope *scope; /* the weight of its samples per second; for time, percent of one CPU */
    bool of_process;    /* instead of the samples, the figure `key` of the scope's process */
    ProcessKey key;
} SeriesSource;

/* Starts zeroed. */
typedef struct {
    double *values; /* NaN is a gap, or not known yet */
    size_t count;
    size_t known_first;
    size_t known_end;
    int64_t first_dot;
    uint64_t cell_ns;
    uint64_t revision;
    uint64_t final_ns; /* values before this time will not change */
    TimeRange summarized;
    uint64_t summarized_poll_ns; /* how far the counters had come by then */
    Summary summary;
} ChartSeries;

/*
 * Brings the values up to date with the timeline. Returns false where a query was interrupted, and
 * some dots are not known yet.
 */
bool series_update(ChartSeries *series, const Timeline *timeline, SeriesSource source);
/* Reads a SeriesSource's value between each of `count` + 1 edges and the next. */
void series_read(const uint64_t *edges_ns, size_t count, double *values, void *source);

/* The series' metric over a range, which may be empty. The last answer is kept. */
Summary series_summarize_metric(ChartSeries *series, const Store *store, const char *metric,
                                TimeRange range);
void series_clear(ChartSeries *series);

/* One value for each dot on the screen, kept between frames so that only new dots are queried. */
#pragma once

#include "query_cache.h"
#include "timeline.h"

/* All zeros is none yet. */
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

/* These three return false where they were interrupted, and some dots are not known yet. */

/* The metric's highest value in each dot. */
bool series_of_metric(ChartSeries *series, const Timeline *timeline, Store *store,
                      const char *metric);
/* What series_read_rates() gives for each dot. */
bool series_of_samples(ChartSeries *series, const Timeline *timeline, Store *store,
                       const Scope *scope);
/* What process_timeline() gives for each dot. */
bool series_of_process(ChartSeries *series, const Timeline *timeline, Store *store,
                       const Filter *filter, ProcessKey key);

/* The weight per second between each edge and the next; for time, percent of one CPU. */
void series_read_rates(Store *store, const Query *query, const uint64_t *edges_ns, size_t count,
                       double *values);

/* The series' metric over a range, which may be empty. The last answer is kept. */
Summary series_summarize_metric(ChartSeries *series, const Store *store, const char *metric,
                                TimeRange range);
void series_clear(ChartSeries *series);

/* One value for each dot on the screen, kept between frames so that only new dots are queried. */
#pragma once

#include "drilltop/query/processes.h"
#include "scope.h"
#include "timeline.h"

/* All zeros is none yet. */
typedef struct {
    double *values; /* NaN is a gap */
    size_t count;
    int64_t first_dot;
    uint64_t cell_ns;
    uint64_t revision;
    uint64_t final_ns; /* values before this time will not change */
} Series;

/* The metric's highest value in each dot. */
void series_of_metric(Series *series, const Timeline *timeline, const char *metric);
/* The scope's weight per second in each dot. */
void series_of_samples(Series *series, const Timeline *timeline, Store *store, const Scope *scope);
/* What process_timeline() gives for each dot. */
void series_of_process(Series *series, const Timeline *timeline, Store *store, const Filter *filter,
                       ProcessKey key);
void series_clear(Series *series);

/* Metrics: time series with dotted names. */
#pragma once

#include <stdint.h>

#include "drilltop/base/units.h"

#define METRIC_MAX_DECIMALS 6

typedef struct {
    const char *name;    /* "cpu.busy"; per core, "cpu.3.busy" */
    const char *title;   /* "CPU busy" */
    const char *profile; /* the profile that explains it; if that is absent, `cpu` */
    Unit unit;
    uint8_t decimals; /* values are stored to this many places */
    /* A sensor's limits. Zero is none: boards report it for limits that were never set. */
    double low;
    double high;
    double critical;
} Metric;

/* One metric's value over one interval. NaN is a gap. */
typedef struct {
    const Metric *metric;
    double value;
} Reading;

/* A metric's values over a time range. All three are NaN if it has none there. */
typedef struct {
    double min;
    double max;
    double mean;
} Summary;

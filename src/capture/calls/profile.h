/* What --calls and --count both record. */
#pragma once

#include "drilltop/model/metric.h"
#include "drilltop/model/profile.h"

static const Metric METRIC_CALL_RATE = {"calls.rate", "Calls", "calls", UNIT_PER_SECOND};

static inline Profile calls_profile(const char *source)
{
    return (Profile){"calls", source,         UNIT_COUNT,          .exact = true,
                     "Calls", "times called", PROFILE_COUNTS_CALLS};
}

/* What --calls and --count record. */
#pragma once

#include <string.h>

#include "drilltop/model/metric.h"
#include "drilltop/model/profile.h"

#define PROFILE_CALLS "calls"
#define PROFILE_CALLS_TIME "calls.time"

static const Metric METRIC_CALL_RATE = {"calls.rate", "Calls", PROFILE_CALLS, UNIT_PER_SECOND};

/* A sample then counts the calls of its leaf alone, so a sum over a subtree is nobody's count. */
static inline bool profile_counts_calls(const Profile *profile)
{
    return profile != NULL && strcmp(profile->name, PROFILE_CALLS) == 0;
}

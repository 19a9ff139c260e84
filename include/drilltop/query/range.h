/* Questions about one range of time: a metric's summary, and whether anything was recording. */
#pragma once

#include "drilltop/store/store.h"

Summary range_summarize(const Store *store, const char *metric, TimeRange range);

/* How much of it lies between a folder's runs. */
uint64_t range_downtime_ns(const Store *store, TimeRange range);
/* Whether all of it lies between two runs, or in a gap of a stream. */
bool range_is_unrecorded(const Store *store, TimeRange range);

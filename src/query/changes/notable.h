/* How much a metric has to change before anyone would care, however steady it was before. */
#pragma once

#include "drilltop/store/store.h"

/* The least such change from `level`, in the metric's unit. */
double notable_change(const Store *store, const Metric *metric, double level);

/* The metric's place among those that are watched for spikes, or NOTABLE_UNWATCHED. */
uint32_t notable_rank(const Metric *metric);

#define NOTABLE_UNWATCHED UINT32_MAX

/* What perf's samples say of the data that was touched. */
#pragma once

#include "drilltop/model/data.h"
#include "drilltop/sampler/record.h"

/* Fills in all but the data object. The sample must have an address. */
DataAccess access_decode(const struct perf_event_attr *attr, const SampleRecord *sample);

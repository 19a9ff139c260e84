/* What an excerpt needs of the processes' usage. */
#pragma once

#include "drilltop/store/store.h"

/* Visits a keyframe of the processes that the store has as living at that time. */
void usage_copy_state(Store *store, uint64_t time_ns, UsageVisitor visit, void *user);
/* Visits the usage in the range, cut to it. */
void usage_copy_range(Store *store, TimeRange range, UsageVisitor visit, void *user);

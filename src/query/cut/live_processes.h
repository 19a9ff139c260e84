/* The processes that are alive when an excerpt starts. */
#pragma once

#include "drilltop/store/store.h"

/* Visits a keyframe of the processes that the store has as living at that time. */
void usage_copy_state(Store *store, uint64_t time_ns, UsageVisitor visit, void *user);

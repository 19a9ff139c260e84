/* Works out which allocations are still held at some moment, by taking off their releases. */
#pragma once

#include "drilltop/store/store.h"

/* Like store_scan(), for a profile whose total is not TOTAL_SUM. */
void heap_scan_balance(Store *store, const Profile *profile, TimeRange range,
                       const SampleVisitor *visitor, void *user);

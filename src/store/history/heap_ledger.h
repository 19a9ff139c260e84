/* Works out the heap profiles that depend on the window from their stored rows. */
#pragma once

#include "drilltop/store/store.h"

/* Scans as store_scan() does and returns true, or returns false for any other profile. */
bool heap_ledger_scan(Store *store, const Profile *profile, TimeRange range,
                      const SampleVisitor *visitor, void *user);

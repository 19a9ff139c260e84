/* Writes a stretch of a store as a recording of its own. */
#pragma once

#include "drilltop/store/store.h"

/* Waits for the disk: a screen calls it from another thread, on a store_snapshot(). */
bool store_save(Store *store, TimeRange range, const char *path, bool overwrite, GError **error);

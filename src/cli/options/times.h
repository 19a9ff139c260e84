/* The times that --from and --to take; docs/reference/commands.md lists their spellings. */
#pragma once

#include "drilltop/store/store.h"

/* Either text may be NULL, which leaves that end open. A window that reaches past the recording
 * gets a warning. One that misses the recording, or is ambiguous, is an ERROR_USAGE. */
bool times_resolve(const Store *store, const char *from, const char *to, TimeRange *window,
                   GError **error);

/* For tests that hold a recorder's file, with its sums and indexes, against the live store. */
#pragma once

#include "drilltop/query/query.h"
#include "script.h"

/* Passes the script's chunks through a recorder. For the caller to unlink and free. */
char *indexed_record(const Script *script);
/* As store_open() does with a large file. Counts the indexes that it went by. */
Store *indexed_skim(const char *path, uint32_t *indexes);
/* A copy with a wrong byte in the nth chunk of that kind, or cut there. The same goes for it. */
char *indexed_spoil(const char *path, ChunkKind kind, uint32_t nth, bool cut);

/* The totals and each grouping's rows. Says in `summed` whether any sums were used. */
char *indexed_describe(Store *store, Query query, bool *summed);
/* For the first profile. Returns whether the file's answer came from sums. */
bool indexed_expect_same(Store *file, Store *live, TimeRange window, Filter filter);

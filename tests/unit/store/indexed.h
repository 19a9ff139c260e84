/* For tests that hold a recorder's file, with its rollups and indexes, against the live store. */
#pragma once

#include "drilltop/query/query.h"
#include "script.h"

/* `cpu`, with two labels that rollups keep, `state` and `shard`, and `request`, which they don't.
 */
extern const Profile LABELLED_CPU;
/* Adds the sample with random values of those labels, now and then without one. */
void indexed_add_sample(Script *script, GRand *random, Sample sample, const Task *task,
                        const char *folded);

/* Passes the script's chunks through a recorder. For the caller to unlink and free. */
char *indexed_record(const Script *script);
/* As store_open() does with a large file. Counts the indexes that it went by. */
Store *indexed_skim(const char *path, uint32_t *indexes);
/* A copy with a wrong byte in the nth chunk of that kind, or cut there. The same goes for it. */
char *indexed_spoil(const char *path, ChunkKind kind, uint32_t nth, bool cut);

/* The totals and the rows of each grouping and label. Says in `rolled_up` whether any rollups were
 * used.
 */
char *indexed_describe(Store *store, Query query, bool *rolled_up);
/* For the first profile. Returns whether the file's answer came from rollups. */
bool indexed_expect_same(Store *file, Store *live, TimeRange window, Filter filter);

/* --count: reads a counter for each function and each watched thread at the end of each interval.
 */
#pragma once

#include "drilltop/store/writer.h"
#include "drilltop/symbol/options.h"

typedef struct {
    const char *const *patterns; /* NULL-terminated */
    const int32_t *pids;
    size_t pid_count;
    const char *program; /* what the one pid has yet to exec; NULL for running processes */
    const SymbolOptions *symbols;
} CountsOptions;

typedef struct Counts Counts;

/* The writer must outlive it. */
Counts *counts_start(const CountsOptions *options, Writer *writer, GError **error);
/* After the last poll. When it returns, the writer has every sample with its names. */
void counts_free(Counts *counts);

/* A PollFeed whose `user` is the Counts. */
void counts_poll(TimeRange interval, GArray *readings, void *user);

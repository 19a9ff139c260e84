/*
 * The few processes that account for most of something in a window. Short-lived ones are added up,
 * since a build or a storm of forks has no single process that stands out.
 */
#pragma once

#include "drilltop/query/processes.h"
#include "drilltop/query/tally.h"

/* One process, or several. It borrows its name. */
typedef struct {
    const char *name;
    int32_t pid;    /* of the largest, where it stands for several; 0 if that is unknown */
    uint64_t count; /* of processes */
    double amount;
    TimeRange life; /* its end is UINT64_MAX unless it is known to have exited */
} Leader;

/* An array of Leader, largest first, by the weight of the samples of a tally over `window`. */
GArray *leaders_of_samples(const Tally *tally, TimeRange window);
/* Appends "db 498 (60%), cc1 [37 processes] (25%)". With a `total` of 0, amounts show as bytes. */
void leaders_append(GString *text, const GArray *leaders, double total);

/*
 * "disk I/O by dd 512 (1.00 GiB), db 498 (24.0 MiB)" or "growth of db 498 (300 MiB)", in raw bytes,
 * for the caller to free; NULL if nobody has any. The table is of processes, and
 * process_key_adds_to_samples() holds for `key`.
 */
char *leaders_describe(const ProcessTable *table, ProcessKey key);

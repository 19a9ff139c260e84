/* Finds the pids that may be new from the kernel's last pid, mostly without listing /proc. */
#pragma once

#include "drilltop/counters/procfile.h"

/* All zeros before the first look. */
typedef struct {
    ProcFile *load_file;
    ProcFile *stat_file;
    uint64_t busy_ns; /* the time that all CPUs have spent on processes, in whole ticks */
    uint64_t forks;
    int32_t last_pid;
    int32_t unsettled_pid; /* pids above it are so new that they may not be in /proc yet */
    bool in_doubt;         /* some forks since the last listing did not take the next pid */
} NewPids;

typedef enum {
    LIST_IF_NEEDED,
    LIST_IF_IN_DOUBT,
    LIST_ALWAYS,
} ListWhen;

/*
 * An array of int32_t with every process born since the last call. It may also hold thread ids, and
 * old or unused pids. /proc is listed when that is cheaper, taken as more than `known_count` pids.
 */
GArray *new_pids_find(NewPids *new_pids, ListWhen when, guint known_count);
void new_pids_clear(NewPids *new_pids);

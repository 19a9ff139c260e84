/* What the system's own counters tell a sweep: which pids may be new, and how much has run. */
#pragma once

#include "drilltop/counters/procfile.h"

/* All zeros before the first look. */
typedef struct {
    ProcFile *load_file;
    ProcFile *stat_file;
    uint64_t busy_ns; /* the time that all CPUs have spent on processes, in whole ticks */
    uint64_t forks;
    int32_t last_pid;
    int32_t unsettled_pid; /* those above it were handed out too lately to be sure to show */
    bool in_doubt;         /* some forks since the last listing took no pid in turn */
} Births;

typedef enum {
    LIST_IF_NEEDED,
    LIST_IF_IN_DOUBT,
    LIST_ALWAYS,
} ListWhen;

/*
 * An array of int32_t that holds the processes born since the last call, among ids of threads and
 * of processes that are old or gone. It mostly does without listing /proc, which would cost about
 * as much as trying `known_count` pids.
 */
GArray *births_find(Births *births, ListWhen when, guint known_count);
void births_clear(Births *births);

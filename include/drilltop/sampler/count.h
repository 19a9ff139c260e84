/* Counts events without sampling them: for one command, or on every CPU. */
#pragma once

#include "drilltop/model/event.h"

/* What reading an event gives, or the change between two readings. */
typedef struct {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns; /* less than enabled_ns where events take turns on the counters */
} RawCount;

/* What the count would be had it run throughout. NaN where it never ran. */
double count_scale(RawCount raw);

typedef struct TaskCounts TaskCounts;

/*
 * Counts a child that has yet to exec, from then on and with its own children. `lists` are SPECs or
 * lists of them, NULL-terminated. An unknown event is an error; one that does not open is not.
 */
TaskCounts *task_counts_open(const char *const *lists, int32_t pid, GError **error);
/* One for each SPEC, valid until the next call. */
const EventCount *task_counts_read(TaskCounts *counts, size_t *count);
void task_counts_free(TaskCounts *counts);

#define CPU_COUNTS_MAX_EVENTS 4

typedef struct CpuCounts CpuCounts;

/*
 * Counts perf's generic events on each CPU as one group, so that they cover the same moments and
 * take one read. Without the first event, none is counted.
 */
CpuCounts *cpu_counts_open(const char *const *names, size_t count, const char *pmu_folder);
/* At best EVENT_COUNTS, which takes every kind of core: a sum over some would mislead. */
EventSupport cpu_counts_support(const CpuCounts *counts, size_t index);
/*
 * Each event's count a second since the last call, scaled and over all CPUs. NaN where a part is
 * unknown: in the first call, when a CPU came or went, or when one had no turn on its counters.
 */
void cpu_counts_read(CpuCounts *counts, double *rates);
void cpu_counts_free(CpuCounts *counts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TaskCounts, task_counts_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuCounts, cpu_counts_free)

/*
 * Counts events without sampling them: for one command (TaskCounts), or on every CPU (CpuCounts).
 *
 * A PMU has few counters. With more events than that the kernel multiplexes: events take turns, and
 * their counts have to be scaled up. CpuCounts avoids that by counting only what fits.
 */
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

/* The events of the PMU's charts, the most wanted first. */
extern const char *const cpu_counts_charted[CPU_COUNTS_MAX_EVENTS];

/* Any thread may use it. */
typedef struct CpuCounts CpuCounts;

/*
 * Counts perf's generic events on each CPU but the nohz_full ones. It takes them in order, for as
 * long as counters are free, so that none has to take turns. Without the first, none is counted.
 * The names must outlive it.
 */
CpuCounts *cpu_counts_open(const char *const *names, size_t count, const char *pmu_folder);
/* For a CPU that was added to the machine since. */
void cpu_counts_add_cpu(CpuCounts *counts, uint32_t cpu);
/* EVENT_COUNTS only if every kind of core counts it, since a sum over some would mislead. */
EventSupport cpu_counts_support(CpuCounts *counts, size_t index);
/* A sentence on why an event that opens gives no counts, for the caller to free; or NULL. */
char *cpu_counts_problem(CpuCounts *counts, size_t index);

/*
 * An event that samples also counts. When the sampler has one of that name that covers the whole
 * CPU, its descriptor is read in place of our own, which frees a counter. The count goes on
 * unbroken. Give the descriptor back before closing it.
 */
void cpu_counts_borrow(CpuCounts *counts, const char *name, uint32_t cpu, int fd);
void cpu_counts_give_back(CpuCounts *counts, const char *name, uint32_t cpu, int fd);
/*
 * For a sampler whose events cover only some tasks, and so cannot be borrowed. Returns how many of
 * the events, in order, have a second counter free. If not even the first has, it stops counting
 * its last event to free one.
 */
size_t cpu_counts_make_room(CpuCounts *counts);

/*
 * Each event's count a second since the last call, scaled and over all CPUs. NaN where a part is
 * unknown: in the first call, when a CPU came or went, when one had no turn on its counters, or
 * for as long as the event has never counted anything.
 */
void cpu_counts_read(CpuCounts *counts, double *rates);
void cpu_counts_free(CpuCounts *counts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TaskCounts, task_counts_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuCounts, cpu_counts_free)

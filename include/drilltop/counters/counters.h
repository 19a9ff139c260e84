/*
 * Reads the system's counters and sensors from /proc and /sys, and turns them into metrics.
 *
 * A source reads one group of metrics, such as the disks'. A poll asks every source for its
 * readings, one value for each metric. A value that is missing or implausible is a gap (NaN), never
 * zero. Any file can be slow or hang, so sources run on other threads and a poll waits only a
 * limited time for each. One thread at a time may use a Counters.
 */
#pragma once

#include "drilltop/model/check.h"
#include "drilltop/model/metric.h"
#include "drilltop/model/run.h"

typedef struct Counters Counters;
struct CpuCounts;

/*
 * Opens every source that this machine has; one that it lacks gives a notice at most. Call it
 * before any other thread exists, and keep one Counters at a time: libsensors needs both.
 * `interval_ns` is how often polls will come. The PMU's charts come from `cpu_counts`, which may be
 * NULL and has to outlive the Counters.
 */
Counters *counters_new(uint64_t interval_ns, struct CpuCounts *cpu_counts);
/* Does not wait for a file that hangs. */
void counters_free(Counters *counters);

/*
 * The readings for the time since the last poll, valid until the next. The first poll only sets
 * the baseline, so its rates are gaps. A source that is slow to read is not waited for: its
 * readings come with a later poll.
 */
const Reading *counters_poll(Counters *counters, uint64_t now_ns, size_t *count);
/* When the last poll began to read: at its `now_ns`, or a little later. */
uint64_t counters_polled_ns(const Counters *counters);

/* The notices about what is missing, in the order found. Polls can add more. NULL past the last. */
const Notice *counters_notice(const Counters *counters, uint32_t index);

/* Adds the checks `counters`, `pressure` and `sensors`. No Counters may exist meanwhile. */
void counters_check(GArray *checks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

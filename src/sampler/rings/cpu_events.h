/* Events that belong to CPUs. One that goes offline kills its events, so they are opened again. */
#pragma once

#include "ring.h"

typedef struct CpuWatch CpuWatch;

/*
 * `cgroup_folder` may be NULL, and so may `counts`, which borrows the events that it has use for.
 * It and the rings must outlive the watch.
 */
CpuWatch *cpu_watch_new(GPtrArray *rings, const char *cgroup_folder, CpuCounts *counts,
                        GError **error);
void cpu_watch_free(CpuWatch *watch);

bool cpu_watch_has_cpu(const CpuWatch *watch, uint32_t cpu);
/* For a CPU that is new. The next upkeep opens the event. */
void cpu_watch_add_ring(CpuWatch *watch, Ring *ring);

/* True if sampling resumed on a CPU. */
bool cpu_watch_upkeep(CpuWatch *watch, const Notifier *notifier);

/* Says which events lack a counter of their own. The upkeep does so too; a short run has none. */
void cpu_watch_check_counters(CpuWatch *watch, const Notifier *notifier);

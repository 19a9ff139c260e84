/* Events that are opened on CPUs. Going offline ends them, so they are opened again afterwards. */
#pragma once

#include "ring.h"

typedef struct CpuEvents CpuEvents;

/*
 * `cgroup_folder` and `counts` may be NULL. `counts` borrows the events that it can use. It and the
 * rings must outlive the result.
 */
CpuEvents *cpu_events_new(GPtrArray *rings, const char *cgroup_folder, CpuCounts *counts,
                          GError **error);
void cpu_events_free(CpuEvents *set);

bool cpu_events_has_cpu(const CpuEvents *set, uint32_t cpu);
/* For a CPU that is new. cpu_events_maintain() opens the event. */
void cpu_events_add_ring(CpuEvents *set, Ring *ring);

/* True if sampling resumed on a CPU. */
bool cpu_events_maintain(CpuEvents *set, const Notifier *notifier);

/* Gives a notice for each event that shares a counter or has none. Also call it at the end. */
void cpu_events_check_counters(CpuEvents *set, const Notifier *notifier);

/* Finds a variant of an event that this kernel and PMU accept, by trying one after another. */
#pragma once

#include "access.h"
#include "drilltop/model/event.h"

/* Leaves that variant in `attr` and nothing open. Returns 0, or the first errno. */
int find_working_event(struct perf_event_attr *attr, uint64_t leader_config, bool most_precise,
                       Target target, uint32_t cpu);

/* The same for a thread on any CPU, falling back to user mode where the kernel's is denied. */
int find_working_thread_event(struct perf_event_attr *attr, int32_t tid);

/* What such a result says of an event that was opened to count. */
EventSupport support_from_errno(int failure);

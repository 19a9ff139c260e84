/* Finds the form of an event that this kernel and PMU take. */
#pragma once

#include "access.h"
#include "drilltop/model/event.h"

/* Leaves that form in `attr` and nothing open. Returns 0, or the first errno. */
int negotiate_event(struct perf_event_attr *attr, bool most_precise, Target target, uint32_t cpu);

/* The same with a leader, as access_open_led takes it. */
int negotiate_led_event(struct perf_event_attr *attr, uint64_t leader_config, bool most_precise,
                        Target target, uint32_t cpu);

/* The same for a thread on any CPU, falling back to user mode where the kernel's is denied. */
int negotiate_for_thread(struct perf_event_attr *attr, bool most_precise, int32_t tid);

/* What such a result says of an event that was opened to count. */
EventSupport negotiate_support(int failure);

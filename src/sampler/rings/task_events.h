/*
 * Events that are opened on threads and inherited by their children, for users who may not sample
 * whole CPUs. If no pids are given, it keeps looking for processes of the user's that have
 * inherited none.
 */
#pragma once

#include "ring.h"

typedef struct TaskEvents TaskEvents;

/* `cgroup_folder` may be NULL. The rings must outlive the result. */
TaskEvents *task_events_new(GPtrArray *rings, const SamplerOptions *options,
                            const char *cgroup_folder);
void task_events_free(TaskEvents *set);

void task_events_observe(TaskEvents *set, const Record *record);
void task_events_maintain(TaskEvents *set, uint64_t observed_until_ns);

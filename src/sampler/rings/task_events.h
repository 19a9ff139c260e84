/*
 * Events that belong to threads and pass to their children, for those who may not watch CPUs. Where
 * no pids are given, it keeps looking for the user's processes that descend from none it watches.
 */
#pragma once

#include "ring.h"

typedef struct TaskWatch TaskWatch;

/* `cgroup_folder` may be NULL. The rings must outlive the watch.
 */
TaskWatch *task_watch_new(GPtrArray *rings, const SamplerOptions *options,
                          const char *cgroup_folder);
void task_watch_free(TaskWatch *watch);

void task_watch_observe(TaskWatch *watch, const Record *record);
void task_watch_upkeep(TaskWatch *watch, uint64_t observed_until_ns);

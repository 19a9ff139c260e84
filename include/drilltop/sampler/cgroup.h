/* The control groups that perf events go by: those of v2, unless v1 has the perf_event controller.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool cgroup_is_v1(void);

/* Where that hierarchy is mounted, or NULL. The result belongs to the caller. */
char *cgroup_mount(void);

/* The folder for what a user typed: a folder already, or a path as /proc/PID/cgroup spells it. */
char *cgroup_find(const char *typed, GError **error);

/* The path that best places a process, given the text of its /proc/PID/cgroup; or "". */
char *cgroup_pick_path(const char *listing);

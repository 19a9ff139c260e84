/* Finds control groups. Perf events go by those of v2, unless v1 has the perf_event controller. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether perf events go by v1. */
bool cgroup_is_v1(void);
/* Whether there is any v1 hierarchy, as on a hybrid host. */
bool cgroup_has_v1(void);

/* Where the hierarchy of perf events is mounted, or NULL. Every result belongs to the caller. */
char *cgroup_mount(void);

/*
 * The folder for what a user typed: a folder already, or a path as /proc/PID/cgroup spells it. The
 * hierarchy of perf events is tried first.
 */
char *cgroup_find(const char *typed, GError **error);
/* The same cgroup as /proc/PID/cgroup spells it, or NULL. */
char *cgroup_find_path(const char *typed);
/*
 * Whether it is in another hierarchy than that of perf events, such as v1's cpu or systemd, so that
 * events can be opened only on its threads. False for NULL.
 */
bool cgroup_needs_task_events(const char *typed);

/* The path that best places a process, given the text of its /proc/PID/cgroup; or "". */
char *cgroup_pick_path(const char *listing);
/* Whether the process is at or below that path in any hierarchy. */
bool cgroup_holds(const char *path, int32_t pid);

/* Finds the path of the cgroup that a sample names by id, even when its task has gone. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct CgroupNames CgroupNames;

CgroupNames *cgroup_names_new(const char *proc_root);
void cgroup_names_free(CgroupNames *names);

/* PERF_RECORD_CGROUP. */
void cgroup_names_add(CgroupNames *names, uint64_t id, const char *path);

/* The path, for the caller to free; "" where unknown. `id` is 0 where samples carry none. */
char *cgroup_names_find(CgroupNames *names, uint64_t id, int32_t pid, int32_t tid,
                        int32_t parent_pid);

/* Samples carry no cgroup v1 id. Returns the task's v1 path if it is not `known`, else NULL. */
char *cgroup_names_find_move(const CgroupNames *names, const char *known, int32_t pid, int32_t tid,
                             int32_t parent_pid);

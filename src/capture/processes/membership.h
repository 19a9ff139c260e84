/*
 * Which processes are in a run's scope. The process table lists the whole machine, but a scoped run
 * records arguments only of these. NULL stands for a run without a scope.
 */
#pragma once

#include "drilltop/capture/profiler.h"

typedef struct Membership Membership;

/* These processes, and the children that they start from now on. */
Membership *membership_of_processes(const int32_t *pids, size_t count);
/* A cgroup as the user typed it, and those below. One that does not exist has no members. */
Membership *membership_of_cgroup(const char *typed);
void membership_ref(Membership *membership);
void membership_unref(Membership *membership);

/* Whether it is one of the processes that were named, and not a later owner of that pid. */
bool membership_is_root(const Membership *membership, int32_t pid, uint64_t start_ns);
/* `descends` says that the process is a root or a descendant of one. `cgroup` may be NULL. */
bool membership_has(const Membership *membership, bool descends, const char *cgroup);

/* The queue for ProfilerOptions, or NULL where descent does not matter. */
GAsyncQueue *membership_children(const Membership *membership);
/* Empties that queue into an array of ChildProcess. */
GPtrArray *membership_take_children(const Membership *membership);

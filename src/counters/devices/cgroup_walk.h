/* Reads the cgroups of a hierarchy over and over, to find those that stall or have a CPU limit. */
#pragma once

#include <stdbool.h>

#include "../common/counter.h"

/* A cgroup's counters, all in microseconds. */
typedef enum {
    CGROUP_THROTTLED,
    CGROUP_CPU_PRESSURE,
    CGROUP_IO_PRESSURE,
    CGROUP_MEMORY_PRESSURE,
    CGROUP_COUNTER_COUNT,
} CgroupCounter;

typedef struct {
    const char *folder;
    bool has_throttling;
    bool has_pressure;
} CgroupHierarchy;

/*
 * Reads a counter of the cgroup at `path`, such as "system.slice/a.service" or "/", and sets the
 * percent of the time that it counted since `counter` was last read. False where the cgroup has no
 * such counter: it is gone, or for throttling it has never run under a limit.
 */
bool cgroup_read_percent(const CgroupHierarchy *hierarchy, const char *path, CgroupCounter which,
                         KernelCounter *counter, uint64_t now_ns, double *percent);

typedef struct {
    const CgroupHierarchy *hierarchy;
    const char *path;
    bool limited;
    double percent; /* the highest of its counters since the last visit */
    KernelCounter before[CGROUP_COUNTER_COUNT]; /* as of the last visit */
} CgroupVisit;

typedef struct CgroupWalk CgroupWalk;
typedef void (*CgroupVisitor)(const CgroupVisit *visit, void *user);

#define CGROUP_WALK_MAX 16384

CgroupWalk *cgroup_walk_new(CgroupHierarchy hierarchy);
void cgroup_walk_free(CgroupWalk *walk);
/* Visits the share of the cgroups that is due. False where there are more than CGROUP_WALK_MAX. */
bool cgroup_walk_step(CgroupWalk *walk, uint64_t now_ns, CgroupVisitor visitor, void *user);

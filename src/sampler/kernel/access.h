/*
 * Opens perf events, and finds out what this process may open and what this kernel offers. Settings
 * do not show all that containers and security modules forbid, so it finds out by trying.
 */
#pragma once

#include "drilltop/sampler/sampler.h"

typedef enum {
    PERMIT_NOTHING,
    PERMIT_OWN_USER_MODE, /* paranoid 2 */
    PERMIT_OWN_TASKS,     /* paranoid 1 */
    PERMIT_SYSTEM,
} PerfPermission;

typedef struct {
    PerfPermission permission;
    int refusal;         /* the errno, for PERMIT_NOTHING */
    bool kernel_symbols; /* Linux 5.1 */
    bool cgroup_ids;     /* Linux 5.7, on cgroup v2 */
    bool lost_counts;    /* Linux 6.0 */
    bool nohz_full;      /* whether any CPU is nohz_full */
} PerfAccess;

/* Whom an event watches: a thread, a cgroup, or with neither, everything on its CPU. */
typedef struct {
    int32_t tid;   /* or -1 */
    int cgroup_fd; /* or -1 */
} Target;

#define TARGET_CPU ((Target){-1, -1})
#define TARGET_THREAD(tid) ((Target){(tid), -1})
#define ANY_CPU UINT32_MAX

/* A descriptor, or -1 with errno set. */
int access_open_event(const struct perf_event_attr *attr, Target target, uint32_t cpu);
/*
 * The same in a group led by a counting event of the same PMU, which has to stay open as long. With
 * a `leader_config` of 0, or on failure, there is no leader and `*leader_fd` is -1.
 */
int access_open_with_leader(const struct perf_event_attr *attr, uint64_t leader_config,
                            Target target, uint32_t cpu, int *leader_fd);
/* Opens the event and closes it again. Returns 0 or an errno. */
int access_try(struct perf_event_attr attr, uint64_t leader_config, Target target, uint32_t cpu);

/* What reading an event gives. */
typedef struct {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost; /* 0 before Linux 6.0 */
} EventTotals;

/* All zero if it cannot be read. */
EventTotals read_event_totals(int event_fd);

/* There is a descriptor for each event on each CPU, and perhaps for each thread. */
void access_raise_descriptor_limit(void);

/* An event that counts nothing and that anyone may open who may open any. */
struct perf_event_attr access_dummy_event(void);

PerfAccess access_probe(void);

/*
 * Whether to open events on tasks rather than on CPUs. With nohz_full CPUs that goes for chosen
 * processes too: their events interrupt such a CPU only while they run on it.
 */
bool access_is_per_task(const PerfAccess *access, const SamplerOptions *options);

/* Says what the scope lacks at this level of access, if anything, and how to get it. */
void access_explain(const PerfAccess *access, const SamplerOptions *options);

void notify(const Notifier *notifier, bool warning, const char *format, ...) G_GNUC_PRINTF(3, 4);

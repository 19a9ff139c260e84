/* What this process may ask of perf_event_open, and what this kernel offers. */
#pragma once

#include "drilltop/sampler/sampler.h"

typedef enum {
    REACH_NOTHING,
    REACH_OWN_USER_MODE, /* paranoid 2 */
    REACH_OWN_TASKS,     /* paranoid 1 */
    REACH_SYSTEM,
} Reach;

typedef struct {
    Reach reach;
    int refusal;         /* the errno, for REACH_NOTHING */
    bool kernel_symbols; /* Linux 5.1 */
    bool cgroup_ids;     /* Linux 5.7, on cgroup v2 */
    bool lost_counts;    /* Linux 6.0 */
    bool nohz_full;      /* some CPU is */
} Access;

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
/* The same, as a member of a group; with a `leader_fd` of -1 it starts one. */
int access_open_in_group(const struct perf_event_attr *attr, Target target, uint32_t cpu,
                         int leader_fd);

/* There is a descriptor for each event on each CPU, and perhaps for each thread. */
void access_raise_descriptor_limit(void);

/*
 * The same behind a counting event of the same PMU, which has to stay open as long. With a
 * `leader_config` of 0, or on failure, `*leader_fd` is -1.
 */
int access_open_led(const struct perf_event_attr *attr, uint64_t leader_config, Target target,
                    uint32_t cpu, int *leader_fd);

/* An event that counts nothing and that anyone may open who may open any. */
struct perf_event_attr access_dummy_event(void);

Access access_probe(void);

/*
 * Whether events belong to tasks rather than to CPUs. Beside nohz_full CPUs that is so for chosen
 * processes too, since their events then interrupt such a CPU only while they run on it.
 */
bool access_is_per_task(const Access *access, const SamplerOptions *options);

/* Says what the scope lacks at this level of access, if anything, and how to get it. */
void access_explain(const Access *access, const SamplerOptions *options);

void notify(const Notifier *notifier, bool warning, const char *format, ...) G_GNUC_PRINTF(3, 4);

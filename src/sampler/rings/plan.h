/* Decides what to sample: the profiles, and for each the events that are known to open here. */
#pragma once

#include "../kernel/access.h"

/* What events that come in bursts want on each CPU: those with stack copies, and those without. */
#define PLAN_STACKS_RING_BYTES ((size_t)2 << 20)
#define PLAN_RECORDS_RING_BYTES ((size_t)256 << 10)

/* When a stream's events are on. */
typedef enum {
    GEAR_ALWAYS,
    GEAR_CALM,
    GEAR_STORM,       /* in place of the GEAR_CALM stream before it, whose rings it writes to */
    GEAR_FIXED_STORM, /* the same with rings of its own, since its samples do not state a period */
    GEAR_TRACE,
} Gear;

/* One event, to be opened on each of its CPUs. */
typedef struct {
    Source source;
    const char *name; /* its profile's */
    char *cpus;       /* NULL for all */
    uint32_t rate_hz; /* what a busy CPU yields before thinning; a guess for a SPEC's own period */
    bool paced;       /* its period is ours, and in step with CPU time */
    bool varied;      /* its period is ours, so it may be varied as phase.h describes */
    Gear gear;
    size_t ring_bytes;      /* where not 0, what it wants whatever its rate */
    int sieve_fd;           /* the filter for its events, or 0 */
    uint64_t leader_config; /* as an Encoding has it */
} Stream;

static inline bool event_takes_counter(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

typedef struct {
    GArray *profiles; /* of Profile */
    GArray *streams;  /* of Stream; the side band comes first */
    GStringChunk *names;
} Plan;

/* Where nothing is allowed, it checks the SPECs' spelling and plans nothing. */
bool plan_make(Plan *plan, const SamplerOptions *options, const Access *access, GError **error);
void plan_clear(Plan *plan);

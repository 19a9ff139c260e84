/*
 * Decides what to sample: the profiles, and for each its streams. A stream is one event, known to
 * open here, that will be opened on each of its CPUs.
 */
#pragma once

#include "../kernel/access.h"

/* Ring sizes for events that come in bursts: with stack copies, and without. */
#define PLAN_STACKS_RING_BYTES ((size_t)2 << 20)
#define PLAN_RECORDS_RING_BYTES ((size_t)256 << 10)

/* When a stream's events are on. */
typedef enum {
    STREAM_ALWAYS,
    STREAM_FAULTS,            /* page faults, except during a storm */
    STREAM_FAULT_STORM,       /* replaces the STREAM_FAULTS stream before it, and uses its rings */
    STREAM_FAULT_STORM_FIXED, /* the same with its own rings, as its samples state no period */
    STREAM_TRACE,             /* only while context switches are traced */
} StreamMode;

typedef struct {
    RecordSource source;
    const char *name; /* its profile's */
    char *cpus;       /* NULL for all */
    uint32_t rate_hz; /* what a busy CPU yields before thinning; a guess for a SPEC's own period */
    bool steady;      /* it counts time or cycles, so a busy CPU yields a known rate */
    bool jittered;    /* we chose its period, so it may be varied; see jitter.h */
    StreamMode mode;
    size_t ring_bytes;      /* the ring size that it wants; 0 to derive that from its rate */
    int filter_fd;          /* the filter for its events, or 0 */
    uint64_t leader_config; /* see Encoding */
} PerfStream;

static inline bool event_takes_counter(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

typedef struct {
    GArray *profiles; /* of Profile */
    GArray *streams;  /* of Stream; the side band comes first */
    GStringChunk *names;
} SamplingPlan;

/* Where nothing is allowed, it checks the SPECs' spelling and plans nothing. */
bool plan_make(SamplingPlan *plan, const SamplerOptions *options, const PerfAccess *access,
               GError **error);
void plan_clear(SamplingPlan *plan);

/*
 * Limits the cost of events that come as fast as programs cause them: page faults, context switches
 * and data mappings. It runs on the draining thread, which is the first to see a storm.
 */
#pragma once

#include "ring.h"

/* A token bucket, counted in the time that it takes to earn a record. All zeros is full. */
typedef struct {
    uint64_t paid_until_ns;
} TokenBucket;

typedef struct {
    TokenBucket faults;
    TokenBucket fault_stacks;
    TokenBucket switches;
    TokenBucket mappings;
    bool fault_storm;
    bool trace_lacks_cpu;        /* a CPU was added, so the trace has to begin again */
    uint32_t faults_merged;      /* for the next Pass */
    uint64_t mappings_resume_ns; /* 0 unless their events are paused */
} OverloadControl;

/*
 * Call after each pass. In a storm it changes to the slower fault streams, ends tracing, or pauses
 * the events of data mappings. The last two add gaps to the batch.
 */
void overload_review(OverloadControl *overload, GPtrArray *rings, const DrainPass *pass);

/* Pauses or resumes a new CPU's ring to match the others. */
void overload_add_ring(OverloadControl *overload, Ring *ring);

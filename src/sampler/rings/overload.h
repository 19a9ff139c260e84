/*
 * Bounds the cost of events that come as fast as programs make them. It runs on the draining
 * thread, which is the first to see a storm.
 */
#pragma once

#include "ring.h"

/* A token bucket, counted in the time that it takes to earn a record. All zeros is full. */
typedef struct {
    uint64_t paid_until_ns;
} Budget;

typedef struct {
    Budget faults;
    Budget fault_stacks;
    Budget switches;
    Budget mappings;
    bool fault_storm;
    bool trace_lacks_cpu;        /* so it has to end, and begin again */
    uint32_t faults_merged;      /* for the next Pass */
    uint64_t mappings_resume_ns; /* 0 unless their events rest */
} Governor;

/*
 * Call after each pass. It shifts the fault events' gear, ends tracing and rests the events of data
 * mappings. The last two become gaps in the batch.
 */
void governor_review(Governor *governor, GPtrArray *rings, const Pass *pass);

/* Puts a new CPU's ring in the gear that the others are in. */
void governor_add_ring(Governor *governor, Ring *ring);

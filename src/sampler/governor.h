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
    Budget switches;
    bool fault_storm;
} Governor;

/* Charges for records at `rate_hz`, and returns how long it will take to earn them all back. */
uint64_t budget_spend(Budget *budget, uint64_t now_ns, uint64_t records, uint32_t rate_hz);

/* Call after each pass. It shifts the fault events' gear, and ends tracing with a gap. */
void governor_review(Governor *governor, GPtrArray *rings, const Pass *pass);

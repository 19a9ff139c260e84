/*
 * Bounds what the records of data mappings cost: past a budget their events rest for a while, which
 * also spares the process that makes them. The draining thread uses it.
 */
#pragma once

#include "ring.h"

/* All zeros is a full budget. */
typedef struct {
    uint64_t paid_ns;   /* the time by which the records so far will have been earned */
    uint64_t resume_ns; /* 0 unless the events rest */
} MappingBudget;

/* Call after each pass. A rest becomes a gap in the batch. */
void mapping_budget_review(MappingBudget *budget, GPtrArray *rings, const Pass *pass);

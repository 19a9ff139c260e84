/*
 * Tells the draining thread when to make a pass. The kernel calls after each quarter of a ring's
 * length, drained or not, and CPUs are out of step with each other. So rings that fill at a known
 * pace are not listened to: one pass by the clock serves them all.
 */
#pragma once

#include "ring.h"

typedef struct DrainTimer DrainTimer;

/* `per_task` rings are all listened to, since their tasks mostly sleep. */
DrainTimer *drain_timer_new(const GPtrArray *rings, bool per_task, GError **error);
void drain_timer_free(DrainTimer *drain_timer);

/* For a new CPU's ring, which is like one that the drain timer began with. */
void drain_timer_add_ring(const DrainTimer *drain_timer, const Ring *ring);

/* In a storm, the rings of minor faults fill at a known pace too. */
void drain_timer_set_storm(DrainTimer *drain_timer, const GPtrArray *rings, bool storm);

/* Returns when a ring calls or has been left for long enough, and by `until_ns` in any case. */
void drain_timer_wait(DrainTimer *drain_timer, uint64_t until_ns);
/* Ends the present or the next wait, from any thread. */
void drain_timer_ring(const DrainTimer *drain_timer);

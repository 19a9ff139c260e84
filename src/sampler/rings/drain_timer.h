/*
 * Tells the draining thread when to make a pass. The kernel can wake it after each quarter of a
 * ring's length, but CPUs are out of step, so that makes many wake-ups. Rings that fill at a known
 * rate are therefore not polled: one pass on a timer serves them all.
 */
#pragma once

#include "ring.h"

typedef struct DrainTimer DrainTimer;

/* With `per_task` all rings are polled, since their tasks mostly sleep. */
DrainTimer *drain_timer_new(const GPtrArray *rings, bool per_task, GError **error);
void drain_timer_free(DrainTimer *timer);

/* For a new CPU's ring, which must be like one of the original rings. */
void drain_timer_add_ring(const DrainTimer *timer, const Ring *ring);

/* In a storm, the rings of minor faults fill at a known rate too. */
void drain_timer_set_storm(DrainTimer *timer, const GPtrArray *rings, bool storm);

/* Returns when a ring has filled or a pass is due, and by `until_ns` in any case. */
void drain_timer_wait(DrainTimer *timer, uint64_t until_ns);
/* Ends the present or the next wait, from any thread. */
void drain_timer_interrupt(const DrainTimer *timer);

/*
 * Tells the draining thread when to make a pass. The kernel calls after each quarter of a ring's
 * length, drained or not, and CPUs are out of step with each other. So rings that fill at a known
 * pace are not listened to: one pass by the clock serves them all.
 */
#pragma once

#include "ring.h"

typedef struct Alarm Alarm;

/* `per_task` rings are all listened to, since their tasks mostly sleep. */
Alarm *alarm_new(const GPtrArray *rings, bool per_task, GError **error);
void alarm_free(Alarm *alarm);

/* For a new CPU's ring, which is like one that the alarm began with. */
void alarm_add_ring(const Alarm *alarm, const Ring *ring);

/* In a storm, the rings of minor faults fill at a known pace too. */
void alarm_set_storm(Alarm *alarm, const GPtrArray *rings, bool storm);

/* Returns when a ring calls or has been left for long enough, and by `until_ns` in any case. */
void alarm_wait(Alarm *alarm, uint64_t until_ns);
/* Ends the present or the next wait, from any thread. */
void alarm_ring(const Alarm *alarm);

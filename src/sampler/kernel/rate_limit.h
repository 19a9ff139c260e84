/*
 * When the PMU's interrupts take long, as those that copy a stack do, the kernel lowers
 * kernel.perf_event_max_sample_rate for everyone, and never raises it again. This undoes that once
 * our events are closed.
 */
#pragma once

#include "access.h"

typedef struct RateLimit RateLimit;

/* Notes the limit. Call it before the events start. */
RateLimit *rate_limit_note(void);

/* Puts the limit back if the kernel has lowered it since, or says how to; and frees `noted`. */
void rate_limit_restore(RateLimit *noted, const Notifier *notifier);

/*
 * When the PMU's interrupts take long, as those that copy a stack do, the kernel lowers
 * kernel.perf_event_max_sample_rate for everyone, and never raises it again. This undoes that once
 * our events are closed.
 */
#pragma once

#include "access.h"

typedef struct {
    int64_t rate_hz; /* 0 where nothing was saved */
    int log_fd;      /* the kernel's log from then on, or -1 */
} RateLimit;

/* Saves the limit. Call it before the events start. */
RateLimit rate_limit_save(void);

/* Puts the limit back if the kernel has lowered it since, or says how to, and clears `saved`. */
void rate_limit_restore(RateLimit *saved, const Notifier *notifier);

/* Turns a kernel counter, which ought only to rise, into changes and rates. */
#pragma once

#include <stdint.h>

/* Starts as zeros. */
typedef struct {
    uint64_t value;
    uint64_t time_ns;   /* of `value`; 0 before the first */
    uint64_t fell_from; /* its value before a fall, until it rises again */
} KernelCounter;

/* Values for `max_per_s` that no device or kernel reaches. */
#define COUNTER_MAX_BYTES 5e11
#define COUNTER_MAX_EVENTS 1e10

/*
 * How much it rose since the last call. NaN for the first value, for a fall, for the jump back
 * after a wrongly low value, and for a rise faster than `max_per_s`. A wrap counts as a fall: it
 * cannot be told from a reset, and a wrong guess would show as a spike.
 */
double counter_change(KernelCounter *counter, uint64_t value, uint64_t now_ns, double max_per_s);
/* The same, per second. */
double counter_rate(KernelCounter *counter, uint64_t value, uint64_t now_ns, double max_per_s);

/* The percent of the time spent stalled, from a total in microseconds. At most 100. */
double counter_stalled_percent(KernelCounter *counter, uint64_t total_us, uint64_t now_ns);

/* For totals over devices: a sum that leaves gaps out, and is NaN only where both are. */
double counter_sum(double a, double b);

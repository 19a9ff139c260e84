/* Turns a kernel counter, which ought only to rise, into changes and rates. */
#pragma once

#include <stdint.h>

/* Starts as zeros. */
typedef struct {
    uint64_t value;
    uint64_t time_ns;   /* of `value`; 0 before the first */
    uint64_t fell_from; /* its value before a fall, until it rises again */
} Counter;

/* Per second, more than any device or kernel does. */
#define COUNTER_MAX_BYTES 5e11
#define COUNTER_MAX_EVENTS 1e10

/*
 * How much it rose since the last call. NaN for the first value, for a fall, for the leap with
 * which a counter that fell by mistake comes back, and for a rise of more than `max_per_s` allows.
 * A wrap counts as a fall: nothing tells it from a reset, and a wrong guess would be a spike.
 */
double counter_change(Counter *counter, uint64_t value, uint64_t now_ns, double max_per_s);
/* The same, per second. */
double counter_rate(Counter *counter, uint64_t value, uint64_t now_ns, double max_per_s);

/* For totals over devices: a sum that leaves gaps out, and is NaN only where both are. */
double counter_sum(double a, double b);

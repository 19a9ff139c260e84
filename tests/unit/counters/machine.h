/* A made-up machine: the real libraries read files that the test writes over /proc and /sys. */
#pragma once

#include "drilltop/counters/counters.h"

/* Call first in main(): moves the process to a mount namespace of its own, if it may. */
void machine_isolate(void);

/* Gives a quiet machine with no CPU, disk, interface or sensor. Skips where there is no namespace.
 */
void machine_begin(void);
/* A cmocka teardown. */
int machine_end(void **state);

/* Rewrites a file in place, as descriptors that are open on it need, making its folders. */
void machine_write(const char *path, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Opens the counters and takes the baseline. */
void machine_start(uint64_t interval_ns);
/* Polls one interval later, by a made-up clock. */
void machine_poll(void);

/* From the last poll. NULL and NaN where the metric was left out. */
const Metric *machine_metric(const char *name);
double machine_value(const char *name);
uint32_t machine_count_notices(const char *part, bool warning);

/* cmocka's assert_float_equal() lets NaN pass. */
#define assert_value(name, expected) assert_true(fabs(machine_value(name) - (expected)) < 1e-6)
#define assert_gap(name) assert_true(isnan(machine_value(name)))

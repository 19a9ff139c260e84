#include "counter.h"

#include <math.h>

#include "drilltop/base/clock.h"

/* The kernel sometimes adds a stall's time late, so a rate over 100% is plausible. */
#define MAX_STALLED_US_PER_S 1e7

double counter_change(KernelCounter *counter, uint64_t value, uint64_t now_ns, double max_per_s)
{
    const KernelCounter before = *counter;
    counter->value = value;
    counter->time_ns = now_ns;
    if (before.time_ns == 0)
        return NAN;
    if (value < before.value) {
        counter->fell_from = before.value;
        return NAN;
    }
    if (value > before.value && before.fell_from != 0) {
        counter->fell_from = 0;
        if (value >= before.fell_from)
            return NAN;
    }
    /* Some drivers update their counters only once a second, however short the interval. */
    const double elapsed_s = fmax(1, (double)(now_ns - before.time_ns) / (double)NS_PER_S);
    const double change = (double)(value - before.value);
    return change <= max_per_s * elapsed_s ? change : NAN;
}

double counter_rate(KernelCounter *counter, uint64_t value, uint64_t now_ns, double max_per_s)
{
    const uint64_t elapsed_ns = now_ns - counter->time_ns;
    const double change = counter_change(counter, value, now_ns, max_per_s);
    return elapsed_ns > 0 ? change * (double)NS_PER_S / (double)elapsed_ns : NAN;
}

double counter_stalled_percent(KernelCounter *counter, uint64_t total_us, uint64_t now_ns)
{
    const double percent = counter_rate(counter, total_us, now_ns, MAX_STALLED_US_PER_S) / 1e4;
    return percent > 100 ? 100 : percent;
}

double counter_sum(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

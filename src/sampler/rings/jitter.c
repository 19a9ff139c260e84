#include "jitter.h"

#include <glib.h>

#include "drilltop/base/clock.h"

/* Against a load of the nominal period, the samples go once round its cycle in every 17 to 33. */
#define LEAST_DEVIATION 0.03
#define MOST_DEVIATION 0.06

/* A change interrupts the CPU and restarts its period, so it waits until the CPU has been busy. */
#define SAMPLES_BETWEEN_CHANGES 128
#define TIME_BETWEEN_CHANGES_NS NS_PER_S

static uint64_t draw_period(uint64_t nominal_period, bool longer)
{
    const double deviation = g_random_double_range(LEAST_DEVIATION, MOST_DEVIATION);
    const uint64_t change = (uint64_t)((double)nominal_period * deviation);
    /* An odd period does not fall in step with a loop as easily. */
    return (longer ? nominal_period + change : nominal_period - change) | 1;
}

Phase phase_new(uint64_t nominal_period, uint64_t now_ns)
{
    return (Phase){.nominal_period = nominal_period,
                   .period = draw_period(nominal_period, true),
                   .drawn_ns = now_ns};
}

uint64_t phase_weigh(Phase *phase)
{
    const uint64_t weight = phase->period + phase->owed;
    phase->owed = 0;
    phase->samples++;
    return weight;
}

uint64_t phase_next_period(const Phase *phase, uint64_t now_ns)
{
    if (phase->samples < SAMPLES_BETWEEN_CHANGES ||
        now_ns < phase->drawn_ns + TIME_BETWEEN_CHANGES_NS)
        return 0;
    /* Longer and shorter by turns, so that the mean rate is the one that was asked for. */
    return draw_period(phase->nominal_period, phase->period < phase->nominal_period);
}

void phase_set_period(Phase *phase, uint64_t period, uint64_t now_ns)
{
    /* The kernel forgets how far the running period had got, which is half of it on average. */
    phase->owed = phase->period / 2;
    phase->period = period;
    phase->drawn_ns = now_ns;
    phase->samples = 0;
}

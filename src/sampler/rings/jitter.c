#include "jitter.h"

#include <glib.h>

#include "drilltop/base/clock.h"

/* Against a load with the nominal period, every 17 to 33 samples then cover its whole cycle. */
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

Jitter jitter_new(uint64_t nominal_period, uint64_t now_ns)
{
    return (Jitter){.nominal_period = nominal_period,
                    .period = draw_period(nominal_period, true),
                    .drawn_ns = now_ns};
}

uint64_t jitter_weigh(Jitter *jitter)
{
    const uint64_t weight = jitter->period + jitter->owed;
    jitter->owed = 0;
    jitter->samples++;
    return weight;
}

uint64_t jitter_next_period(const Jitter *jitter, uint64_t now_ns)
{
    if (jitter->samples < SAMPLES_BETWEEN_CHANGES ||
        now_ns < jitter->drawn_ns + TIME_BETWEEN_CHANGES_NS)
        return 0;
    /* Longer and shorter by turns, so that the mean rate is the one that was asked for. */
    return draw_period(jitter->nominal_period, jitter->period < jitter->nominal_period);
}

void jitter_set_period(Jitter *jitter, uint64_t period, uint64_t now_ns)
{
    /* The kernel forgets how far the running period had got, which is half of it on average. */
    jitter->owed = jitter->period / 2;
    jitter->period = period;
    jitter->drawn_ns = now_ns;
    jitter->samples = 0;
}

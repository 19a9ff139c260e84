#include "rates.h"

#define SAMPLES_PER_INTERVAL 100
#define FEWEST_INTERVALS 100
#define MOST_INTERVALS 50000

/* Two for each profile: its samples, then their weight. */
#define MAX_RATES (2 * WRITER_MAX_PROFILES)

struct Rates {
    Writer *writer;
    TimeRange interval;
    Metric metrics[MAX_RATES]; /* with no name where unused */
    double sums[MAX_RATES];
};

uint64_t rates_choose_interval(TimeRange span, uint64_t samples)
{
    const uint64_t count = CLAMP(samples / SAMPLES_PER_INTERVAL, FEWEST_INTERVALS, MOST_INTERVALS);
    const uint64_t least_ns = range_length_ns(span) / count;
    uint64_t decade_ns = 10 * NS_PER_MS;
    while (5 * decade_ns < least_ns)
        decade_ns *= 10;
    if (least_ns <= decade_ns)
        return decade_ns;
    return least_ns <= 2 * decade_ns ? 2 * decade_ns : 5 * decade_ns;
}

static Metric describe(const char *family, const char *title, const Profile *profile)
{
    return (Metric){
        .name = g_strconcat(family, ".", profile->name, NULL),
        .title = g_strconcat(title, profile->source, NULL),
        .profile = profile->name,
        .unit = UNIT_PER_SECOND,
        .decimals = 2,
    };
}

Rates *rates_new(const Run *run, const Profile *profiles, uint32_t profile_count, Writer *writer)
{
    Rates *rates = g_new0(Rates, 1);
    rates->writer = writer;
    rates->interval = (TimeRange){run->start_ns, run->start_ns + run->interval_ns};
    for (size_t i = 0; i < profile_count; i++) {
        rates->metrics[2 * i] = describe("samples", "Samples: ", &profiles[i]);
        /*
         * At a fixed frequency the sample rate is flat, and only the weights show the event's rate.
         */
        if (profiles[i].unit != UNIT_NANOSECONDS && !profiles[i].exact)
            rates->metrics[2 * i + 1] = describe("events", "", &profiles[i]);
    }
    return rates;
}

void rates_free(Rates *rates)
{
    for (size_t i = 0; i < MAX_RATES; i++) {
        g_free((char *)rates->metrics[i].name);
        g_free((char *)rates->metrics[i].title);
    }
    g_free(rates);
}

static void close_interval(Rates *rates)
{
    const uint64_t length_ns = range_length_ns(rates->interval);
    Reading readings[MAX_RATES];
    size_t count = 0;
    for (size_t i = 0; i < MAX_RATES; i++) {
        if (rates->metrics[i].name != NULL)
            readings[count++] = (Reading){&rates->metrics[i],
                                          rates->sums[i] * (double)NS_PER_S / (double)length_ns};
        rates->sums[i] = 0;
    }
    writer_add_readings(rates->writer, rates->interval, readings, count);
    rates->interval = (TimeRange){rates->interval.to_ns, rates->interval.to_ns + length_ns};
}

void rates_add(Rates *rates, uint32_t profile, uint64_t time_ns, uint64_t weight)
{
    while (time_ns >= rates->interval.to_ns)
        close_interval(rates);
    rates->sums[2 * (size_t)profile] += 1;
    rates->sums[2 * (size_t)profile + 1] += (double)weight;
}

uint64_t rates_finish(Rates *rates, uint64_t end_ns)
{
    while (rates->interval.from_ns < end_ns)
        close_interval(rates);
    return rates->interval.from_ns;
}

/* The CPUs' clock rates, where a cpufreq driver tells them. */
#include <math.h>

#include "../common/source.h"

/* On x86 before Linux 5.19, a read interrupts the CPU and can sleep for 10 ms. */
#define FILE_NAME "cpufreq/scaling_cur_freq"
#define MAX_KHZ 20000000

static const MetricTemplate templates[] = {
    {"cpu.frequency", "CPU frequency", "cpu", UNIT_MEGAHERTZ, 0},
    {"cpu.frequency.max", "Fastest CPU", "cpu", UNIT_MEGAHERTZ, 0},
};

typedef struct {
    uint32_t cpu_count;
    uint32_t cpus[]; /* that may be read */
} Frequency;

static bool frequency_open(SourceContext *context)
{
    if (!procfile_any_cpu_has(FILE_NAME))
        return false;
    const uint32_t cpu_limit = procfile_cpu_limit();
    Frequency *frequency = g_malloc0(sizeof *frequency + cpu_limit * sizeof frequency->cpus[0]);
    for (uint32_t cpu = 0; cpu < cpu_limit; cpu++)
        if (!procfile_cpu_is_isolated(cpu))
            frequency->cpus[frequency->cpu_count++] = cpu;
    if (frequency->cpu_count < cpu_limit)
        source_notice(context, false,
                      "The frequency charts leave out isolated CPUs, which a read could interrupt");
    source_add(context, context->metrics, (const double[]){NAN, NAN}, 2);
    context->state = frequency;
    return true;
}

static void frequency_poll(SourceContext *context)
{
    const Frequency *frequency = context->state;
    double sum_mhz = 0;
    double max_mhz = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < frequency->cpu_count; i++) {
        uint64_t khz;
        if (!procfile_cpu_number(frequency->cpus[i], FILE_NAME, &khz) || khz == 0 || khz > MAX_KHZ)
            continue;
        sum_mhz += (double)khz / 1000;
        max_mhz = fmax(max_mhz, (double)khz / 1000);
        count++;
    }
    if (count > 0)
        source_add(context, context->metrics, (const double[]){sum_mhz / count, max_mhz}, 2);
}

const MetricSource frequency_source = {frequency_poll, templates, G_N_ELEMENTS(templates),
                                       .period_ns = NS_PER_S, .open = frequency_open};

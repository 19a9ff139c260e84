/* The CPUs' clock rates, where a cpufreq driver tells them. */
#include <math.h>

#include "../source.h"
#include "drilltop/counters/procfile.h"

/* On x86 before Linux 5.19, a read interrupts the CPU and can sleep for 10 ms. */
#define FILE_NAME "cpufreq/scaling_cur_freq"
#define MAX_KHZ 20000000

static const MetricForm forms[] = {
    {"cpu.frequency", "CPU frequency", "cpu", UNIT_MEGAHERTZ, 0},
    {"cpu.frequency.max", "Fastest CPU", "cpu", UNIT_MEGAHERTZ, 0},
};

typedef struct {
    Metric *metrics;
    uint32_t cpu_count;
    uint32_t cpus[]; /* that may be read */
} Frequency;

static void *frequency_open(Sheet *sheet)
{
    if (!procfile_any_cpu_has(FILE_NAME))
        return NULL;
    const uint32_t cpu_limit = procfile_cpu_limit();
    Frequency *frequency = g_malloc0(sizeof *frequency + cpu_limit * sizeof frequency->cpus[0]);
    for (uint32_t cpu = 0; cpu < cpu_limit; cpu++)
        if (!procfile_cpu_is_isolated(cpu))
            frequency->cpus[frequency->cpu_count++] = cpu;
    if (frequency->cpu_count < cpu_limit)
        sheet_notice(sheet, false,
                     "The frequency charts leave out isolated CPUs, which a read could interrupt");
    frequency->metrics = sheet_make_metrics(sheet, forms, G_N_ELEMENTS(forms), NULL);
    sheet_add(sheet, frequency->metrics, (const double[]){NAN, NAN}, 2);
    return frequency;
}

static void frequency_close(void *state)
{
    Frequency *frequency = state;
    g_free(frequency->metrics);
    g_free(frequency);
}

static void frequency_poll(void *state, Sheet *sheet)
{
    const Frequency *frequency = state;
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
        sheet_add(sheet, frequency->metrics, (const double[]){sum_mhz / count, max_mhz}, 2);
}

const Source frequency_source = {frequency_open, frequency_poll, frequency_close, NS_PER_S};

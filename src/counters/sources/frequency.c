/* The CPUs' clock rates, where a cpufreq driver tells them. */
#include <math.h>

#include "../source.h"
#include "drilltop/counters/procfile.h"

/* Unlike cpuinfo_cur_freq, this is open to all and does not interrupt the CPU. */
#define FILE_NAME "cpufreq/scaling_cur_freq"

static const MetricForm forms[] = {
    {"cpu.frequency", "CPU frequency", "cpu", UNIT_MEGAHERTZ, 0},
    {"cpu.frequency.max", "Fastest CPU", "cpu", UNIT_MEGAHERTZ, 0},
};

static void *frequency_open(Sheet *sheet)
{
    if (!procfile_any_cpu_has(FILE_NAME))
        return NULL;
    return sheet_make_metrics(sheet, forms, G_N_ELEMENTS(forms), NULL);
}

static void frequency_poll(void *metrics, Sheet *sheet)
{
    double sum_mhz = 0;
    double max_mhz = 0;
    uint32_t count = 0;
    for (uint32_t cpu = procfile_cpu_limit(); cpu-- > 0;) {
        uint64_t khz;
        if (!procfile_cpu_number(cpu, FILE_NAME, &khz) || khz == 0)
            continue;
        sum_mhz += (double)khz / 1000;
        max_mhz = fmax(max_mhz, (double)khz / 1000);
        count++;
    }
    if (count > 0)
        sheet_add(sheet, metrics, (const double[]){sum_mhz / count, max_mhz}, 2);
}

const Source frequency_source = {frequency_open, frequency_poll, g_free, NS_PER_S};

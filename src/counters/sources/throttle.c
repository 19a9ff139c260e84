/* How often CPUs were slowed for heat, which Intel's report. Reading the counts interrupts no CPU.
 */
#include <math.h>

#include "../counter.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

#define MAX_EVENTS_PER_S 1e6

static const MetricForm forms[] = {
    {"cpu.throttle.core", "Core throttling", "cpu", UNIT_PER_SECOND, 1},
    {"cpu.throttle.package", "Package throttling", "cpu", UNIT_PER_SECOND, 1},
};
#define LEVELS G_N_ELEMENTS(forms)

static const char *const file_names[LEVELS] = {
    "thermal_throttle/core_throttle_count",
    "thermal_throttle/package_throttle_count",
};

typedef struct {
    Metric *metrics;
    uint32_t cpu_limit;
    Counter counters[][LEVELS];
} Throttle;

static void *throttle_open(Sheet *sheet)
{
    if (!procfile_any_cpu_has(file_names[0]))
        return NULL;
    const uint32_t cpu_limit = procfile_cpu_limit();
    Throttle *throttle = g_malloc0(sizeof *throttle + cpu_limit * sizeof throttle->counters[0]);
    throttle->metrics = sheet_make_metrics(sheet, forms, LEVELS, NULL);
    throttle->cpu_limit = cpu_limit;
    return throttle;
}

static void throttle_close(void *state)
{
    Throttle *throttle = state;
    g_free(throttle->metrics);
    g_free(throttle);
}

/* Every CPU of a core or a package counts the same event, so the highest rate is taken, no sum. */
static void throttle_poll(void *state, Sheet *sheet)
{
    Throttle *throttle = state;
    for (size_t level = 0; level < LEVELS; level++) {
        double highest = NAN;
        for (uint32_t cpu = 0; cpu < throttle->cpu_limit; cpu++) {
            uint64_t count;
            if (procfile_cpu_number(cpu, file_names[level], &count))
                highest = fmax(highest, counter_rate(&throttle->counters[cpu][level], count,
                                                     sheet->now_ns, MAX_EVENTS_PER_S));
        }
        sheet_add(sheet, &throttle->metrics[level], &highest, 1);
    }
}

const Source throttle_source = {throttle_open, throttle_poll, throttle_close, 2 * NS_PER_S};

/* How often Intel CPUs were slowed down for heat. Reading the counts interrupts no CPU. */
#include <math.h>

#include "../common/counter.h"
#include "../common/source.h"

#define MAX_EVENTS_PER_S 1e6

static const MetricTemplate templates[] = {
    {"cpu.throttle.core", "Core throttling", "cpu", UNIT_PER_SECOND, 1},
    {"cpu.throttle.package", "Package throttling", "cpu", UNIT_PER_SECOND, 1},
};
#define LEVELS G_N_ELEMENTS(templates)

static const char *const file_names[LEVELS] = {
    "thermal_throttle/core_throttle_count",
    "thermal_throttle/package_throttle_count",
};

typedef struct {
    uint32_t cpu_limit;
    KernelCounter counters[][LEVELS];
} Throttle;

static bool throttle_open(SourceContext *context)
{
    if (!procfile_any_cpu_has(file_names[0]))
        return false;
    const uint32_t cpu_limit = procfile_cpu_limit();
    Throttle *throttle = g_malloc0(sizeof *throttle + cpu_limit * sizeof throttle->counters[0]);
    throttle->cpu_limit = cpu_limit;
    context->state = throttle;
    return true;
}

/* Every CPU of a core or a package counts the same event, so take the highest rate, not the sum. */
static void throttle_poll(SourceContext *context)
{
    Throttle *throttle = context->state;
    for (size_t level = 0; level < LEVELS; level++) {
        double highest = NAN;
        for (uint32_t cpu = 0; cpu < throttle->cpu_limit; cpu++) {
            uint64_t count;
            if (procfile_cpu_number(cpu, file_names[level], &count))
                highest = fmax(highest, counter_rate(&throttle->counters[cpu][level], count,
                                                     context->now_ns, MAX_EVENTS_PER_S));
        }
        source_add(context, &context->metrics[level], &highest, 1);
    }
}

const MetricSource throttle_source = {throttle_poll, templates, LEVELS, .period_ns = 2 * NS_PER_S,
                                      .open = throttle_open};

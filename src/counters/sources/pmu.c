/* Instructions per cycle, cache misses and branch misses, where the CPUs have a PMU. */
#include <math.h>
#include <unistd.h>

#include "../common/source.h"
#include "drilltop/sampler/count.h"
#include "drilltop/sampler/event.h"

/* A read interrupts its CPU, so a large machine is read less often: 250 CPUs a second at most. */
#define PERIOD_PER_CPU_NS (4 * NS_PER_MS)

/* In the order of cpu_counts_charted. */
typedef enum {
    CYCLES,
    INSTRUCTIONS,
    CACHE_MISSES,
    BRANCH_MISSES,
    EVENT_COUNT,
    SECONDS = EVENT_COUNT,
} PmuTerm;

static const MetricTemplate templates[] = {
    {"pmu.ipc", "IPC", "instructions", UNIT_COUNT, 2},
    {"pmu.cycles", "Cycles", "cpu", UNIT_PER_SECOND, 0},
    {"pmu.instructions", "Instructions", "instructions", UNIT_PER_SECOND, 0},
    {"pmu.cache_misses", "Cache misses (*)", "cache-misses", UNIT_PER_SECOND, 0},
    {"pmu.branch_misses", "Branch misses", "branch-misses", UNIT_PER_SECOND, 0},
    {"pmu.cache_mpki", "Cache MPKI (*)", "cache-misses", UNIT_COUNT, 2},
    {"pmu.branch_mpki", "Branch MPKI", "branch-misses", UNIT_COUNT, 2},
};
#define METRIC_COUNT G_N_ELEMENTS(templates)

static const struct {
    PmuTerm numerator;
    PmuTerm denominator;
    double factor;
} ratios[METRIC_COUNT] = {
    {INSTRUCTIONS, CYCLES, 1},           {CYCLES, SECONDS, 1},
    {INSTRUCTIONS, SECONDS, 1},          {CACHE_MISSES, SECONDS, 1},
    {BRANCH_MISSES, SECONDS, 1},         {CACHE_MISSES, INSTRUCTIONS, 1000},
    {BRANCH_MISSES, INSTRUCTIONS, 1000},
};

typedef struct {
    uint64_t period_ns;
    uint64_t read_ns;
    double values[METRIC_COUNT];
} PmuCharts;

static bool has(CpuCounts *counts, PmuTerm term)
{
    return term == SECONDS || cpu_counts_support(counts, term) == EVENT_COUNTS;
}

/* Privilege is checked before the event, so a refusal does not tell whether there is a PMU. */
static bool can_count_own_cycles(void)
{
    g_autoptr(TaskCounts) counts = task_counts_open((const char *[]){"cycles", NULL}, 0, NULL);
    size_t count;
    return counts != NULL && task_counts_read(counts, &count)->support == EVENT_COUNTS;
}

/* Says why the event gives no counts although it opens. False if there is no such reason. */
static bool say_problem(SourceContext *context, PmuTerm term)
{
    g_autofree char *problem = cpu_counts_problem(context->cpu_counts, term);
    if (problem != NULL)
        source_notice(context, false, "%s", problem);
    return problem != NULL;
}

static bool pmu_open(SourceContext *context)
{
    CpuCounts *counts = context->cpu_counts;
    if (counts == NULL || say_problem(context, CYCLES))
        return false;
    /* Where there is no PMU at all, the sampler says so. */
    if (!has(counts, CYCLES)) {
        if (cpu_counts_support(counts, CYCLES) == EVENT_DENIED && can_count_own_cycles())
            source_notice(context, false,
                          "No charts of IPC and misses: they take root, or perf_event_paranoid 0");
        return false;
    }
    g_autoptr(GString) absent = g_string_new(NULL);
    for (PmuTerm term = CYCLES; term < EVENT_COUNT; term++)
        if (!has(counts, term) && !say_problem(context, term))
            g_string_append_printf(absent, "%s%s", absent->len > 0 ? ", " : "",
                                   cpu_counts_charted[term]);
    if (absent->len > 0)
        source_notice(context, false, "No charts of what this PMU cannot count: %s", absent->str);

    PmuCharts *pmu = context->state;
    context->metrics =
        source_make_metrics(context, templates, METRIC_COUNT, event_cache_level(NULL));
    pmu->period_ns = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * PERIOD_PER_CPU_NS;
    return true;
}

static void take_values(PmuCharts *pmu, CpuCounts *counts, uint64_t now_ns)
{
    double terms[EVENT_COUNT + 1];
    cpu_counts_read(counts, terms);
    terms[SECONDS] = 1;
    pmu->read_ns = now_ns;
    /* The read itself takes cycles, so a count of zero means that a hypervisor fakes the PMU. */
    for (size_t i = 0; i < METRIC_COUNT; i++)
        pmu->values[i] =
            terms[CYCLES] > 0 && terms[ratios[i].denominator] > 0
                ? ratios[i].factor * terms[ratios[i].numerator] / terms[ratios[i].denominator]
                : NAN;
}

static void pmu_poll(SourceContext *context)
{
    PmuCharts *pmu = context->state;
    if (source_is_due(pmu->read_ns, pmu->period_ns, context->now_ns))
        take_values(pmu, context->cpu_counts, context->now_ns);
    for (PmuTerm term = CYCLES; term < EVENT_COUNT; term++)
        say_problem(context, term);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (has(context->cpu_counts, ratios[i].numerator) &&
            has(context->cpu_counts, ratios[i].denominator))
            source_add(context, &context->metrics[i], &pmu->values[i], 1);
}

const MetricSource pmu_source = {pmu_poll, .state_bytes = sizeof(PmuCharts), .open = pmu_open};

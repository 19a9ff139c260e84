/* Instructions per cycle, cache misses and branch misses, where the CPUs have a PMU. */
#include <math.h>
#include <unistd.h>

#include "../source.h"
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
} Term;

static const MetricForm forms[] = {
    {"pmu.ipc", "IPC", "instructions", UNIT_COUNT, 2},
    {"pmu.cycles", "Cycles", "cpu", UNIT_PER_SECOND, 0},
    {"pmu.instructions", "Instructions", "instructions", UNIT_PER_SECOND, 0},
    {"pmu.cache_misses", "Cache misses (*)", "cache-misses", UNIT_PER_SECOND, 0},
    {"pmu.branch_misses", "Branch misses", "branch-misses", UNIT_PER_SECOND, 0},
    {"pmu.cache_mpki", "Cache MPKI (*)", "cache-misses", UNIT_COUNT, 2},
    {"pmu.branch_mpki", "Branch MPKI", "branch-misses", UNIT_COUNT, 2},
};
#define METRIC_COUNT G_N_ELEMENTS(forms)

static const struct {
    Term above;
    Term below;
    double factor;
} ratios[METRIC_COUNT] = {
    {INSTRUCTIONS, CYCLES, 1},           {CYCLES, SECONDS, 1},
    {INSTRUCTIONS, SECONDS, 1},          {CACHE_MISSES, SECONDS, 1},
    {BRANCH_MISSES, SECONDS, 1},         {CACHE_MISSES, INSTRUCTIONS, 1000},
    {BRANCH_MISSES, INSTRUCTIONS, 1000},
};

typedef struct {
    CpuCounts *counts;
    Metric *metrics;
    uint64_t period_ns;
    uint64_t read_ns;
    double values[METRIC_COUNT];
} Pmu;

static bool has(CpuCounts *counts, Term term)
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
static bool say_problem(Sheet *sheet, Term term)
{
    g_autofree char *problem = cpu_counts_problem(sheet->cpu_counts, term);
    if (problem != NULL)
        sheet_notice(sheet, false, "%s", problem);
    return problem != NULL;
}

static void *pmu_open(Sheet *sheet)
{
    CpuCounts *counts = sheet->cpu_counts;
    if (counts == NULL || say_problem(sheet, CYCLES))
        return NULL;
    /* Where there is no PMU at all, the sampler says so. */
    if (!has(counts, CYCLES)) {
        if (cpu_counts_support(counts, CYCLES) == EVENT_DENIED && can_count_own_cycles())
            sheet_notice(sheet, false,
                         "No charts of IPC and misses: they take root, or perf_event_paranoid 0");
        return NULL;
    }
    g_autoptr(GString) absent = g_string_new(NULL);
    for (Term term = CYCLES; term < EVENT_COUNT; term++)
        if (!has(counts, term) && !say_problem(sheet, term))
            g_string_append_printf(absent, "%s%s", absent->len > 0 ? ", " : "",
                                   cpu_counts_charted[term]);
    if (absent->len > 0)
        sheet_notice(sheet, false, "No charts of what this PMU cannot count: %s", absent->str);

    Pmu *pmu = g_new0(Pmu, 1);
    pmu->counts = counts;
    pmu->metrics = sheet_make_metrics(sheet, forms, METRIC_COUNT, event_cache_level(NULL));
    pmu->period_ns = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * PERIOD_PER_CPU_NS;
    return pmu;
}

static void pmu_close(void *state)
{
    Pmu *pmu = state;
    g_free(pmu->metrics);
    g_free(pmu);
}

static void take_values(Pmu *pmu, uint64_t now_ns)
{
    double terms[EVENT_COUNT + 1];
    cpu_counts_read(pmu->counts, terms);
    terms[SECONDS] = 1;
    pmu->read_ns = now_ns;
    /* This very read takes cycles, so with none the counters are a hypervisor's pretence. */
    for (size_t i = 0; i < METRIC_COUNT; i++)
        pmu->values[i] = terms[CYCLES] > 0 && terms[ratios[i].below] > 0
                             ? ratios[i].factor * terms[ratios[i].above] / terms[ratios[i].below]
                             : NAN;
}

static void pmu_poll(void *state, Sheet *sheet)
{
    Pmu *pmu = state;
    if (source_is_due(pmu->read_ns, pmu->period_ns, sheet->now_ns))
        take_values(pmu, sheet->now_ns);
    for (Term term = CYCLES; term < EVENT_COUNT; term++)
        say_problem(sheet, term);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (has(pmu->counts, ratios[i].above) && has(pmu->counts, ratios[i].below))
            sheet_add(sheet, &pmu->metrics[i], &pmu->values[i], 1);
}

const Source pmu_source = {pmu_open, pmu_poll, pmu_close, 0};

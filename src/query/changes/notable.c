#include "notable.h"

#include <fnmatch.h>
#include <math.h>

#define MIB 1048576.0

typedef struct {
    double least;
    double share; /* of the level */
} NotableThreshold;

/* Those that point most directly at a cause come first. A zero keeps the unit's own value. */
static const struct {
    const char *pattern;
    double least;
} WATCHED[] = {
    {"mem.oom_kills", 0.5},
    {"mem.major_faults", 100},
    {"mem.page_faults", 10000},
    {"disk.utilization", 25},
    {"disk.throughput", 8 * MIB},
    {"cpu.busy", 0},
    {"command.cpu", 0},
    {"sched.run_queue", 0},
    {"cpu.iowait", 0},
    {"cpu.steal", 0},
    {"pressure.cpu", 0},
    {"pressure.io", 0},
    {"pressure.memory", 0},
    {"sched.blocked", 0},
    {"swap.in", 0},
    {"swap.out", 0},
    {"mem.used", 128 * MIB},
    {"net.traffic", 0},
    {"net.*.drops", 0},
    {"net.*.errors", 10},
    {"tcp.retransmits", 20},
    {"sched.forks", 100},
    {"sched.context_switches", 10000},
    {"cpu.throttle.*", 1},
    {"cgroup.*.throttled", 0},
    {"heap.*", 0},
    {"calls.rate", 0},
    {"events.*", 0},
    {"samples.*", 0},
};

static NotableThreshold threshold_of_unit(Unit unit)
{
    switch (unit) {
    case UNIT_PERCENT:
        return (NotableThreshold){15, 0};
    case UNIT_COUNT:
        return (NotableThreshold){2.5, 0.5};
    case UNIT_PER_SECOND:
        return (NotableThreshold){100, 0.5};
    case UNIT_BYTES:
        return (NotableThreshold){16 * MIB, 0.02};
    case UNIT_BYTES_PER_SECOND:
        return (NotableThreshold){MIB, 0.5};
    case UNIT_MILLISECONDS:
        return (NotableThreshold){10, 0.5};
    case UNIT_CELSIUS:
        return (NotableThreshold){8, 0};
    default:
        return (NotableThreshold){0, 0.25};
    }
}

uint32_t notable_rank(const Metric *metric)
{
    for (uint32_t i = 0; i < G_N_ELEMENTS(WATCHED); i++) {
        if (fnmatch(WATCHED[i].pattern, metric->name, 0) == 0)
            return i;
    }
    return metric->unit == UNIT_CELSIUS ? G_N_ELEMENTS(WATCHED) : NOTABLE_UNWATCHED;
}

static bool is_share_of_all_cpus(const Metric *metric)
{
    return metric->unit == UNIT_PERCENT && g_str_has_prefix(metric->name, "cpu.") &&
           !g_ascii_isdigit(metric->name[strlen("cpu.")]);
}

double notable_change(const Store *store, const Metric *metric, double level)
{
    NotableThreshold threshold = threshold_of_unit(metric->unit);
    const uint32_t rank = notable_rank(metric);
    if (rank < G_N_ELEMENTS(WATCHED) && WATCHED[rank].least > 0)
        threshold.least = WATCHED[rank].least;
    /* Half of one CPU matters, however many there are. */
    if (is_share_of_all_cpus(metric))
        threshold.least = CLAMP(50.0 / MAX(store_run(store)->cpu_count, 1), 1, threshold.least);
    /* Less than two steps of the stored value could be rounding. */
    const double step = pow(10, -metric->decimals);
    return fmax(threshold.least > 0 ? threshold.least : 2 * step, threshold.share * fabs(level));
}

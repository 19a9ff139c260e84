/* CPU time and the scheduler's counts. They share /proc/stat, which is costly to read twice. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "../common/counter.h"
#include "../common/source.h"

#define PATH "/proc/stat"

/* The columns of a CPU's line. The guest times after them are already in USER and NICE. */
enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    TICK_KINDS,
};

/* The shares of all CPUs together, in the order of core_templates; then the scheduler's counts. */
static const MetricTemplate templates[] = {
    {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1},
    {"cpu.user", "CPU user", "cpu", UNIT_PERCENT, 1},
    {"cpu.system", "CPU system", "cpu", UNIT_PERCENT, 1},
    {"cpu.iowait", "CPU I/O wait", "blocked", UNIT_PERCENT, 1},
    {"cpu.irq", "CPU interrupts", "cpu", UNIT_PERCENT, 1},
    {"cpu.steal", "CPU steal", "cpu", UNIT_PERCENT, 1},
    {"sched.run_queue", "Run queue", "queued", UNIT_COUNT, 0},
    {"sched.blocked", "Blocked tasks", "blocked", UNIT_COUNT, 0},
    {"sched.context_switches", "Context switches", "cpu", UNIT_PER_SECOND, 0},
    {"sched.interrupts", "Interrupts", "cpu", UNIT_PER_SECOND, 0},
    {"sched.forks", "Forks", "cpu", UNIT_PER_SECOND, 0},
};
static const MetricTemplate core_templates[] = {
    {"cpu.*.busy", "CPU * busy", "cpu", UNIT_PERCENT, 0},
    {"cpu.*.user", "CPU * user", "cpu", UNIT_PERCENT, 0},
    {"cpu.*.system", "CPU * system", "cpu", UNIT_PERCENT, 0},
    {"cpu.*.iowait", "CPU * I/O wait", "blocked", UNIT_PERCENT, 0},
    {"cpu.*.irq", "CPU * interrupts", "cpu", UNIT_PERCENT, 0},
    {"cpu.*.steal", "CPU * steal", "cpu", UNIT_PERCENT, 0},
};
#define SHARES G_N_ELEMENTS(core_templates)

#define TICK_NS (10 * NS_PER_MS)
/* The kernel can add time late, as it does for steal after a guest was paused. */
#define MAX_LATE_TICKS 1000
#define MAX_TICKLESS_NS NS_PER_S
#define MAX_TASKS (1 << 22) /* the kernel's PID_MAX_LIMIT */

/* How many ticks went to each kind. */
typedef struct {
    double ticks[TICK_KINDS];
    uint32_t faulty; /* a bit for each kind whose counter fell or jumped */
} CpuTicks;

typedef struct {
    Device device;
    uint64_t ticks[TICK_KINDS];
    uint64_t ticked_ns; /* when they last moved; 0 for a new CPU */
    CpuTicks spent;     /* in the last interval that had any tick; zeros if unknown */
} CpuUsage;

typedef struct {
    KernelCounter switches;
    KernelCounter interrupts;
    KernelCounter forks;
} Stat;

static double busy_ticks(const double *spent)
{
    return spent[USER] + spent[NICE] + spent[SYSTEM] + spent[IRQ] + spent[SOFTIRQ] + spent[STEAL];
}

/* NaN where one of the kinds, given as bits, is faulty. */
static double ticks_of(const CpuTicks *spent, uint32_t kinds)
{
    double ticks = 0;
    for (size_t kind = 0; kind < TICK_KINDS; kind++)
        if (kinds & 1U << kind)
            ticks += spent->ticks[kind];
    return spent->faulty & kinds ? NAN : ticks;
}

static double all_ticks(const CpuTicks *spent)
{
    return busy_ticks(spent->ticks) + spent->ticks[IDLE] + spent->ticks[IOWAIT];
}

static void add_shares(SourceContext *context, const Metric *metrics, const CpuTicks *spent)
{
    const double scale = all_ticks(spent) > 0 ? 100 / all_ticks(spent) : NAN;
    const double shares[SHARES] = {
        scale * busy_ticks(spent->ticks),
        scale * ticks_of(spent, 1U << USER | 1U << NICE),
        scale * ticks_of(spent, 1U << SYSTEM),
        scale * ticks_of(spent, 1U << IOWAIT),
        scale * ticks_of(spent, 1U << IRQ | 1U << SOFTIRQ),
        scale * ticks_of(spent, 1U << STEAL),
    };
    source_add(context, metrics, shares, SHARES);
}

/*
 * Zeroes and marks each kind of tick whose counter fell or jumped. To keep the other shares right,
 * one such kind is given the time that the rest leave over; but not steal, which overlaps idle
 * time. False if more than one kind would need that.
 */
static bool remove_faults(CpuTicks *spent, double elapsed_ticks)
{
    double *ticks = spent->ticks;
    /* The kernel moves time between idle and iowait afterwards, and rounds each down. */
    const double resting = ticks[IDLE] + ticks[IOWAIT];
    const double max_ticks = 2 * elapsed_ticks + MAX_LATE_TICKS;
    if (resting >= -1 && resting <= max_ticks) {
        ticks[IOWAIT] = fmax(0, fmin(ticks[IOWAIT], resting));
        ticks[IDLE] = fmax(0, resting - ticks[IOWAIT]);
    }

    double *unknown = NULL;
    for (size_t kind = 0; kind < TICK_KINDS; kind++) {
        if (ticks[kind] >= 0 && ticks[kind] <= max_ticks)
            continue;
        ticks[kind] = 0;
        spent->faulty |= 1U << kind;
        if (kind == STEAL)
            continue;
        if (unknown != NULL)
            return false;
        unknown = &ticks[kind];
    }
    if (unknown != NULL)
        *unknown = fmax(0, elapsed_ticks - all_ticks(spent));
    return true;
}

static void advance_core(CpuUsage *core, const uint64_t *ticks, uint64_t now_ns)
{
    CpuTicks spent = {0};
    for (size_t kind = 0; kind < TICK_KINDS; kind++) {
        spent.ticks[kind] = (double)(int64_t)(ticks[kind] - core->ticks[kind]);
        core->ticks[kind] = ticks[kind];
    }
    const uint64_t elapsed_ns = now_ns - core->ticked_ns;
    if (core->ticked_ns == 0 || !remove_faults(&spent, (double)elapsed_ns / (double)TICK_NS))
        spent = (CpuTicks){0};
    else if (all_ticks(&spent) == 0 && elapsed_ns < MAX_TICKLESS_NS)
        return; /* no tick fell in this short interval, so repeat the last shares */
    core->spent = spent;
    core->ticked_ns = now_ns;
}

/* The total is our own sum over the CPUs, since the kernel's jumps when a CPU goes offline. */
static void add_cpus(const char *text, SourceContext *context)
{
    g_autoptr(GPtrArray) cores = g_ptr_array_new();
    CpuTicks total = {.faulty = UINT32_MAX};
    for (const char *line = text; (line = strstr(line, "\ncpu")) != NULL;) {
        line += strlen("\ncpu");
        uint64_t row[1 + TICK_KINDS]; /* the CPU's number comes first */
        if (!g_ascii_isdigit(*line) || !procfile_parse_numbers(line, row, G_N_ELEMENTS(row)))
            continue;
        char number[24];
        g_snprintf(number, sizeof number, "%" G_GUINT64_FORMAT, row[0]);
        CpuUsage *core = source_device(context, number, sizeof *core);
        if (core->device.metrics == NULL)
            core->device.metrics = source_make_metrics(context, core_templates, SHARES, number);
        advance_core(core, row + 1, context->now_ns);
        for (size_t kind = 0; kind < TICK_KINDS; kind++)
            total.ticks[kind] += core->spent.ticks[kind];
        if (all_ticks(&core->spent) > 0)
            total.faulty &= core->spent.faulty;
        g_ptr_array_add(cores, core);
    }
    source_forget_unseen(context);

    add_shares(context, context->metrics, &total);
    for (guint i = 0; i < cores->len; i++) {
        const CpuUsage *core = cores->pdata[i];
        add_shares(context, core->device.metrics, &core->spent);
    }
}

/* Zero is a gap: no running system has that count, but sandboxes report it when they lack one. */
static double event_rate(KernelCounter *counter, const char *text, const char *name,
                         uint64_t now_ns)
{
    uint64_t count;
    return procfile_field(text, name, &count) && count > 0
               ? counter_rate(counter, count, now_ns, COUNTER_MAX_EVENTS)
               : NAN;
}

/* A sum of per-CPU counts can dip below zero for a moment, and then reads as billions. */
static double task_count(const char *text, const char *name, double own_count)
{
    uint64_t count;
    return procfile_field(text, name, &count) && count <= MAX_TASKS
               ? fmax(0, (double)count - own_count)
               : NAN;
}

static void stat_poll(SourceContext *context)
{
    Stat *stat = context->state;
    const char *text = context->text;
    if (text[0] == '\0') {
        source_unreadable(context, PATH, ENODATA);
        return;
    }
    add_cpus(text, context);

    const double values[G_N_ELEMENTS(templates) - SHARES] = {
        task_count(text, "procs_running", 1), /* leave out this thread */
        task_count(text, "procs_blocked", 0),
        event_rate(&stat->switches, text, "ctxt", context->now_ns),
        event_rate(&stat->interrupts, text, "intr", context->now_ns),
        event_rate(&stat->forks, text, "processes", context->now_ns),
    };
    source_add(context, context->metrics + SHARES, values, G_N_ELEMENTS(values));
}

const MetricSource stat_source = {stat_poll, templates, G_N_ELEMENTS(templates), PATH,
                                  sizeof(Stat)};

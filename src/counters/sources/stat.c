/* CPU time and the scheduler's counts. They share /proc/stat, which is costly to read twice. */
#include <errno.h>
#include <libproc2/stat.h>
#include <math.h>
#include <string.h>

#include "../counter.h"
#include "../roster.h"
#include "../source.h"

/* Raw items only: the library's sums count guest time twice, and its deltas go by line. */
enum {
    USER,
    NICE,
    SYSTEM,
    IRQ,
    SOFTIRQ,
    STEAL,
    IDLE,
    IOWAIT,
    TICK_KINDS,
    ID = TICK_KINDS,
    RUNNING,
    BLOCKED,
    SWITCHES,
    INTERRUPTS,
    FORKS,
};

static const MetricForm total_forms[] = {
    {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1},
    {"cpu.user", "CPU user", "cpu", UNIT_PERCENT, 1},
    {"cpu.system", "CPU system", "cpu", UNIT_PERCENT, 1},
    {"cpu.iowait", "CPU I/O wait", "blocked", UNIT_PERCENT, 1},
    {"cpu.irq", "CPU interrupts", "cpu", UNIT_PERCENT, 1},
    {"cpu.steal", "CPU steal", "cpu", UNIT_PERCENT, 1},
};
static const MetricForm core_forms[] = {
    {"cpu.*.busy", "CPU * busy", "cpu", UNIT_PERCENT, 0},
    {"cpu.*.user", "CPU * user", "cpu", UNIT_PERCENT, 0},
    {"cpu.*.system", "CPU * system", "cpu", UNIT_PERCENT, 0},
    {"cpu.*.iowait", "CPU * I/O wait", "blocked", UNIT_PERCENT, 0},
    {"cpu.*.irq", "CPU * interrupts", "cpu", UNIT_PERCENT, 0},
    {"cpu.*.steal", "CPU * steal", "cpu", UNIT_PERCENT, 0},
};
#define SHARES G_N_ELEMENTS(core_forms)

static const MetricForm sched_forms[] = {
    {"sched.run_queue", "Run queue", "queued", UNIT_COUNT, 0},
    {"sched.blocked", "Blocked tasks", "blocked", UNIT_COUNT, 0},
    {"sched.context_switches", "Context switches", "cpu", UNIT_PER_SECOND, 0},
    {"sched.interrupts", "Interrupts", "cpu", UNIT_PER_SECOND, 0},
    {"sched.forks", "Forks", "cpu", UNIT_PER_SECOND, 0},
};

typedef struct {
    Device device;
    uint64_t ticks[TICK_KINDS];
    double spent[TICK_KINDS]; /* the ticks of the last interval that had any; zeros if unknown */
} Core;

typedef struct {
    struct stat_info *info;
    Roster *cores;
    Metric *total;
    Metric *sched;
    Counter switches;
    Counter interrupts;
    Counter forks;
} Stat;

static void *stat_open(Sheet *sheet)
{
    struct stat_info *info = NULL;
    const int result = procps_stat_new(&info);
    if (result < 0) {
        sheet_unreadable(sheet, "/proc/stat", -result);
        return NULL;
    }
    Stat *stat = g_new0(Stat, 1);
    stat->info = info;
    stat->cores = roster_new();
    stat->total = sheet_make_metrics(sheet, total_forms, SHARES, NULL);
    stat->sched = sheet_make_metrics(sheet, sched_forms, G_N_ELEMENTS(sched_forms), NULL);
    return stat;
}

static void stat_close(void *state)
{
    Stat *stat = state;
    procps_stat_unref(&stat->info);
    roster_free(stat->cores);
    g_free(stat->total);
    g_free(stat->sched);
    g_free(stat);
}

static double busy_ticks(const double *spent)
{
    return spent[USER] + spent[NICE] + spent[SYSTEM] + spent[IRQ] + spent[SOFTIRQ] + spent[STEAL];
}

static void add_shares(Sheet *sheet, const Metric *metrics, const double *spent)
{
    const double all = busy_ticks(spent) + spent[IDLE] + spent[IOWAIT];
    const double scale = all > 0 ? 100 / all : NAN;
    const double shares[SHARES] = {
        scale * busy_ticks(spent), scale * (spent[USER] + spent[NICE]),   scale * spent[SYSTEM],
        scale * spent[IOWAIT],     scale * (spent[IRQ] + spent[SOFTIRQ]), scale * spent[STEAL],
    };
    sheet_add(sheet, metrics, shares, SHARES);
}

static void advance_core(Core *core, const struct stat_result *row, bool is_new)
{
    double spent[TICK_KINDS];
    bool fell = false;
    for (size_t kind = 0; kind < TICK_KINDS; kind++) {
        spent[kind] = (double)(int64_t)(row[kind].result.ull_int - core->ticks[kind]);
        core->ticks[kind] = row[kind].result.ull_int;
        fell |= kind < IDLE && spent[kind] < 0;
    }
    /* The kernel moves time between idle and iowait afterwards, and rounds each down. */
    const double resting = spent[IDLE] + spent[IOWAIT];
    fell |= resting < -1;
    spent[IOWAIT] = fmax(0, fmin(spent[IOWAIT], resting));
    spent[IDLE] = fmax(0, resting - spent[IOWAIT]);

    /* A tick is 10 ms, so a short interval can pass without one. The last shares stand then. */
    if (is_new || fell)
        memset(core->spent, 0, sizeof core->spent);
    else if (busy_ticks(spent) > 0 || resting > 0)
        memcpy(core->spent, spent, sizeof core->spent);
}

/* The total is the cores' sum: the kernel's own leaps when a CPU goes offline. */
static void add_cpus(Stat *stat, const struct stat_reap *cpus, Sheet *sheet)
{
    g_autofree const Core **cores = g_new(const Core *, (size_t)cpus->total);
    double total[TICK_KINDS] = {0};
    for (int i = 0; i < cpus->total; i++) {
        const struct stat_result *row = cpus->stacks[i]->head;
        char number[16];
        g_snprintf(number, sizeof number, "%d", row[ID].result.s_int);
        Core *core = roster_attend(stat->cores, number, sizeof *core);
        const bool is_new = core->device.metrics == NULL;
        if (is_new)
            core->device.metrics = sheet_make_metrics(sheet, core_forms, SHARES, number);
        advance_core(core, row, is_new);
        for (size_t kind = 0; kind < TICK_KINDS; kind++)
            total[kind] += core->spent[kind];
        cores[i] = core;
    }
    roster_sweep(stat->cores);

    add_shares(sheet, stat->total, total);
    for (int i = 0; i < cpus->total; i++)
        add_shares(sheet, cores[i]->device.metrics, cores[i]->spent);
}

static void stat_poll(void *state, Sheet *sheet)
{
    Stat *stat = state;
    enum stat_item items[] = {
        [USER] = STAT_TIC_USER,
        [NICE] = STAT_TIC_NICE,
        [SYSTEM] = STAT_TIC_SYSTEM,
        [IRQ] = STAT_TIC_IRQ,
        [SOFTIRQ] = STAT_TIC_SOFTIRQ,
        [STEAL] = STAT_TIC_STOLEN,
        [IDLE] = STAT_TIC_IDLE,
        [IOWAIT] = STAT_TIC_IOWAIT,
        [ID] = STAT_TIC_ID,
        [RUNNING] = STAT_SYS_PROC_RUNNING,
        [BLOCKED] = STAT_SYS_PROC_BLOCKED,
        [SWITCHES] = STAT_SYS_CTX_SWITCHES,
        [INTERRUPTS] = STAT_SYS_INTERRUPTS,
        [FORKS] = STAT_SYS_PROC_CREATED,
    };
    const struct stat_reaped *reaped =
        procps_stat_reap(stat->info, STAT_REAP_CPUS_ONLY, items, G_N_ELEMENTS(items));
    if (reaped == NULL) {
        sheet_unreadable(sheet, "/proc/stat", errno);
        return;
    }
    add_cpus(stat, reaped->cpus, sheet);

    const struct stat_result *row = reaped->summary->head;
    const double values[G_N_ELEMENTS(sched_forms)] = {
        fmax(0, (double)row[RUNNING].result.ul_int - LIBPROC2_COUNTS_READER),
        (double)row[BLOCKED].result.ul_int,
        counter_rate(&stat->switches, row[SWITCHES].result.ul_int, sheet->now_ns),
        counter_rate(&stat->interrupts, row[INTERRUPTS].result.ul_int, sheet->now_ns),
        counter_rate(&stat->forks, row[FORKS].result.ul_int, sheet->now_ns),
    };
    sheet_add(sheet, stat->sched, values, G_N_ELEMENTS(values));
}

const Source stat_source = {stat_open, stat_poll, stat_close, 0};

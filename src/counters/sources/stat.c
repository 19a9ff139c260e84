/* CPU time and the scheduler's counts. They share /proc/stat, which is costly to read twice. */
#include <errno.h>
#include <libproc2/stat.h>
#include <math.h>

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

#define TICK_NS (10 * NS_PER_MS)
/* The kernel can add time late, as it does for steal after a guest was paused. */
#define MAX_LATE_TICKS 1000
#define MAX_TICKLESS_NS NS_PER_S
#define MAX_TASKS (1 << 22) /* the kernel's PID_MAX_LIMIT */

/* How many ticks went to each kind. */
typedef struct {
    double ticks[TICK_KINDS];
    uint32_t faulty; /* a bit for each kind whose counter fell or leapt */
} Spent;

typedef struct {
    Device device;
    uint64_t ticks[TICK_KINDS];
    uint64_t ticked_ns; /* when they last moved; 0 for a new CPU */
    Spent spent;        /* in the last interval that had any tick; zeros if unknown */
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

/* NaN where one of the kinds, given as bits, is faulty. */
static double ticks_of(const Spent *spent, uint32_t kinds)
{
    double ticks = 0;
    for (size_t kind = 0; kind < TICK_KINDS; kind++)
        if (kinds & 1U << kind)
            ticks += spent->ticks[kind];
    return spent->faulty & kinds ? NAN : ticks;
}

static double all_ticks(const Spent *spent)
{
    return busy_ticks(spent->ticks) + spent->ticks[IDLE] + spent->ticks[IOWAIT];
}

static void add_shares(Sheet *sheet, const Metric *metrics, const Spent *spent)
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
    sheet_add(sheet, metrics, shares, SHARES);
}

/*
 * Takes out the kinds that fell or leapt. So that the other shares stay right, one such kind gets
 * the time that the rest leave over. Steal gets none, since it overlaps idle time. False where too
 * many are faulty for that.
 */
static bool remove_faults(Spent *spent, double elapsed_ticks)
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

static void advance_core(Core *core, const struct stat_result *row, uint64_t now_ns)
{
    Spent spent = {0};
    for (size_t kind = 0; kind < TICK_KINDS; kind++) {
        spent.ticks[kind] = (double)(int64_t)(row[kind].result.ull_int - core->ticks[kind]);
        core->ticks[kind] = row[kind].result.ull_int;
    }
    const uint64_t elapsed_ns = now_ns - core->ticked_ns;
    if (core->ticked_ns == 0 || !remove_faults(&spent, (double)elapsed_ns / (double)TICK_NS))
        spent = (Spent){0};
    else if (all_ticks(&spent) == 0 && elapsed_ns < MAX_TICKLESS_NS)
        return; /* a short interval can pass without a tick, and the last shares stand then */
    core->spent = spent;
    core->ticked_ns = now_ns;
}

/* The total is the cores' sum: the kernel's own leaps when a CPU goes offline. */
static void add_cpus(Stat *stat, const struct stat_reap *cpus, Sheet *sheet)
{
    g_autofree const Core **cores = g_new(const Core *, (size_t)cpus->total);
    Spent total = {.faulty = UINT32_MAX};
    for (int i = 0; i < cpus->total; i++) {
        const struct stat_result *row = cpus->stacks[i]->head;
        char number[16];
        g_snprintf(number, sizeof number, "%d", row[ID].result.s_int);
        Core *core = roster_attend(stat->cores, number, sizeof *core);
        if (core->device.metrics == NULL)
            core->device.metrics = sheet_make_metrics(sheet, core_forms, SHARES, number);
        advance_core(core, row, sheet->now_ns);
        for (size_t kind = 0; kind < TICK_KINDS; kind++)
            total.ticks[kind] += core->spent.ticks[kind];
        if (all_ticks(&core->spent) > 0)
            total.faulty &= core->spent.faulty;
        cores[i] = core;
    }
    roster_sweep(stat->cores);

    add_shares(sheet, stat->total, &total);
    for (int i = 0; i < cpus->total; i++)
        add_shares(sheet, cores[i]->device.metrics, &cores[i]->spent);
}

/* The library gives zero for a line that is missing, and no running system has that. */
static double event_rate(Counter *counter, const struct stat_result *item, uint64_t now_ns)
{
    const uint64_t count = item->result.ul_int;
    return count > 0 ? counter_rate(counter, count, now_ns, COUNTER_MAX_EVENTS) : NAN;
}

/* A sum of per-CPU counts can dip below zero for a moment, and then reads as billions. */
static double task_count(const struct stat_result *item, double own_count)
{
    const uint64_t count = item->result.ul_int;
    return count <= MAX_TASKS ? fmax(0, (double)count - own_count) : NAN;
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
        task_count(&row[RUNNING], LIBPROC2_COUNTS_READER),
        task_count(&row[BLOCKED], 0),
        event_rate(&stat->switches, &row[SWITCHES], sheet->now_ns),
        event_rate(&stat->interrupts, &row[INTERRUPTS], sheet->now_ns),
        event_rate(&stat->forks, &row[FORKS], sheet->now_ns),
    };
    sheet_add(sheet, stat->sched, values, G_N_ELEMENTS(values));
}

const Source stat_source = {stat_open, stat_poll, stat_close, 0};

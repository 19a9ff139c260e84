/* CPU time and the scheduler's counts. They share /proc/stat, which is costly to read twice. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "../counter.h"
#include "../device_table.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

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
    ProcFile *file;
    Roster *cores;
    Metric *total;
    Metric *sched;
    Counter switches;
    Counter interrupts;
    Counter forks;
} Stat;

static void *stat_open(Sheet *sheet)
{
    ProcFile *file = procfile_open(PATH);
    if (file == NULL) {
        sheet_unreadable(sheet, PATH, errno);
        return NULL;
    }
    Stat *stat = g_new0(Stat, 1);
    stat->file = file;
    stat->cores = roster_new();
    stat->total = sheet_make_metrics(sheet, total_forms, SHARES, NULL);
    stat->sched = sheet_make_metrics(sheet, sched_forms, G_N_ELEMENTS(sched_forms), NULL);
    return stat;
}

static void stat_close(void *state)
{
    Stat *stat = state;
    procfile_close(stat->file);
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

static void advance_core(Core *core, const uint64_t *ticks, uint64_t now_ns)
{
    Spent spent = {0};
    for (size_t kind = 0; kind < TICK_KINDS; kind++) {
        spent.ticks[kind] = (double)(int64_t)(ticks[kind] - core->ticks[kind]);
        core->ticks[kind] = ticks[kind];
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
static void add_cpus(Stat *stat, const char *text, Sheet *sheet)
{
    g_autoptr(GPtrArray) cores = g_ptr_array_new();
    Spent total = {.faulty = UINT32_MAX};
    for (const char *line = text; (line = strstr(line, "\ncpu")) != NULL;) {
        line += strlen("\ncpu");
        uint64_t row[1 + TICK_KINDS]; /* the CPU's number comes first */
        if (!g_ascii_isdigit(*line) || !procfile_parse_numbers(line, row, G_N_ELEMENTS(row)))
            continue;
        char number[24];
        g_snprintf(number, sizeof number, "%" G_GUINT64_FORMAT, row[0]);
        Core *core = roster_attend(stat->cores, number, sizeof *core);
        if (core->device.metrics == NULL)
            core->device.metrics = sheet_make_metrics(sheet, core_forms, SHARES, number);
        advance_core(core, row + 1, sheet->now_ns);
        for (size_t kind = 0; kind < TICK_KINDS; kind++)
            total.ticks[kind] += core->spent.ticks[kind];
        if (all_ticks(&core->spent) > 0)
            total.faulty &= core->spent.faulty;
        g_ptr_array_add(cores, core);
    }
    roster_sweep(stat->cores);

    add_shares(sheet, stat->total, &total);
    for (guint i = 0; i < cores->len; i++) {
        const Core *core = cores->pdata[i];
        add_shares(sheet, core->device.metrics, &core->spent);
    }
}

/* No running system has a count of zero, but sandboxes give that for one that they lack. */
static double event_rate(Counter *counter, const char *text, const char *name, uint64_t now_ns)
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

static void stat_poll(void *state, Sheet *sheet)
{
    Stat *stat = state;
    const char *text = procfile_read(stat->file);
    if (text == NULL || text[0] == '\0') {
        sheet_unreadable(sheet, PATH, text == NULL ? errno : ENODATA);
        return;
    }
    add_cpus(stat, text, sheet);

    const double values[G_N_ELEMENTS(sched_forms)] = {
        task_count(text, "procs_running", 1), /* without the reader */
        task_count(text, "procs_blocked", 0),
        event_rate(&stat->switches, text, "ctxt", sheet->now_ns),
        event_rate(&stat->interrupts, text, "intr", sheet->now_ns),
        event_rate(&stat->forks, text, "processes", sheet->now_ns),
    };
    sheet_add(sheet, stat->sched, values, G_N_ELEMENTS(values));
}

const Source stat_source = {stat_open, stat_poll, stat_close, 0};

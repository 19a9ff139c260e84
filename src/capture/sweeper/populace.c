#include "populace.h"

#include <unistd.h>

#include "births.h"
#include "command_lines.h"
#include "drilltop/sampler/cgroup.h"
#include "probe.h"

/* Less CPU than this waits to be written until more has come, or for USAGE_DELAY_NS. */
#define NOTABLE_CPU_NS (2 * NS_PER_MS)
/* A process's user, cgroup and command line are read again this long after its birth, then after
 * four times as long, and so on: most change them only as they start. */
#define FIRST_RECHECK_NS (200 * NS_PER_MS)
#define LONGEST_RECHECK_NS (120 * NS_PER_S)
#define TICK_NS (10 * NS_PER_MS)
#define MAX_ANCESTORS 16

typedef struct {
    int32_t pid;
    uint64_t clock_ns; /* its CPU time at the last sweep */
    TimeRange active;  /* the sweeps in which it has run since it was last written */
    bool due;          /* it gets a row in this sweep */
    bool gone;         /* it has exited */
    bool closed;       /* and its last row is written, though it may linger as a zombie */
    bool has_record;
    Probe probe;
    uint64_t written[AMOUNT_COUNT];
    uint64_t written_rss_bytes;

    Task task; /* a serial of 0 means that it has changed */
    uint32_t uid;
    char *cgroup;
    char *command;
    uint64_t ticket; /* of a command line that is being read; else 0 */
    uint64_t recheck_ns;
} Process;

struct Populace {
    SweeperOptions options;
    Exits *exits;
    CommandLines *command_lines; /* NULL where they are not wanted */
    Journal journal;
    Births births;
    int32_t own_tid;
    GPtrArray *processes; /* oldest first; during a sweep, a pid may have two */
    GHashTable *by_pid;   /* the newest of each pid */
    TimeRange sweep;      /* from the last one to this one */
    uint64_t settled_ns;  /* when the nearly idle were last written */
};

static void free_process(Process *process)
{
    g_free(process->cgroup);
    g_free(process->command);
    g_free(process);
}

Populace *populace_new(const SweeperOptions *options, Exits *exits, UsageVisitor emit, void *user)
{
    Populace *populace = g_new(Populace, 1);
    *populace = (Populace){
        .options = *options,
        .exits = exits,
        .command_lines = options->command_lines ? command_lines_new() : NULL,
        .journal = journal_new(options->start_ns, emit, user),
        .own_tid = gettid(),
        .processes = g_ptr_array_new(),
        .by_pid = g_hash_table_new(NULL, NULL),
        .sweep.to_ns = options->start_ns,
        .settled_ns = options->start_ns,
    };
    return populace;
}

void populace_free(Populace *populace)
{
    for (guint i = 0; i < populace->processes->len; i++)
        free_process(populace->processes->pdata[i]);
    g_ptr_array_unref(populace->processes);
    g_hash_table_unref(populace->by_pid);
    g_clear_pointer(&populace->command_lines, command_lines_free);
    journal_clear(&populace->journal);
    g_free(populace);
}

static Process *find(const Populace *populace, int32_t pid)
{
    return g_hash_table_lookup(populace->by_pid, GINT_TO_POINTER(pid));
}

static void set_text(Process *process, char **field, const char *text)
{
    if (g_strcmp0(*field, text) == 0)
        return;
    g_free(*field);
    *field = g_strdup(text);
    process->task.serial = 0;
}

static void identify(const Populace *populace, Process *process)
{
    const ProcStat *stat = &process->probe.stat;
    const uint64_t now_ns = populace->sweep.to_ns;
    const uint64_t age_ns = range_length_ns((TimeRange){stat->start_ns, now_ns});
    process->recheck_ns = now_ns + CLAMP(age_ns * 3, FIRST_RECHECK_NS, LONGEST_RECHECK_NS);

    uint32_t uid = process->uid;
    if (probe_user(process->pid, &uid) && uid != process->uid) {
        process->uid = uid;
        process->task.serial = 0;
    }
    /* On cgroup v1, a process that is exiting shows as being in the root. */
    char listing[8192];
    if ((!stat->exiting || process->cgroup == NULL) &&
        probe_file(process->pid, "cgroup", listing, sizeof listing) > 0) {
        g_autofree char *path = cgroup_pick_path(listing);
        set_text(process, &process->cgroup, path);
    }
    if (populace->command_lines != NULL && process->ticket == 0 && !stat->kernel_thread)
        process->ticket = command_lines_ask(populace->command_lines, process->pid);
}

static bool is_dead(const ProcStat *stat)
{
    return stat->zombie && stat->threads == 1;
}

static void discover(Populace *populace, int32_t pid, bool first)
{
    const Process *known = find(populace, pid);
    Probe probe = {0};
    uint32_t uid = 0;
    /* The kernel takes the caller's own thread id for its process's. */
    if (pid == populace->own_tid || (known != NULL && !known->gone) || !probe_read(&probe, pid) ||
        (known != NULL && known->probe.stat.start_ticks == probe.stat.start_ticks) ||
        !probe_user(pid, &uid))
        return;
    Process *process = g_new(Process, 1);
    *process =
        (Process){.pid = pid, .clock_ns = probe.totals[AMOUNT_CPU_NS], .probe = probe, .uid = uid};
    g_ptr_array_add(populace->processes, process);
    g_hash_table_insert(populace->by_pid, GINT_TO_POINTER(pid), process);
    identify(populace, process);
    const Process *parent = find(populace, probe.stat.parent_pid);
    if (process->cgroup == NULL && parent != NULL)
        process->cgroup = g_strdup(parent->cgroup);

    /* One that was overlooked, or born before the run, brings no past with it. */
    const uint64_t since_ns =
        first ? populace->options.launched_ns
              : populace->sweep.from_ns - MIN(populace->sweep.from_ns, NS_PER_S);
    if (probe.stat.start_ns + TICK_NS > since_ns) {
        process->active = (TimeRange){
            CLAMP(probe.stat.start_ns, populace->sweep.from_ns, populace->sweep.to_ns - 1),
            populace->sweep.to_ns};
        process->due = true;
    } else {
        memcpy(process->written, probe.totals, sizeof process->written);
        process->written_rss_bytes = probe.stat.rss_bytes;
        process->due = !first;
    }
    /* Where there are exit records, one of them tells of a process that is first seen dying. */
    const bool recorded = populace->exits != NULL && probe.stat.exiting && probe.stat.threads == 1;
    process->gone = recorded || is_dead(&probe.stat);
    process->closed = recorded || (process->gone && range_length_ns(process->active) == 0);
}

static void reread(const Populace *populace, Process *process)
{
    const ProcStat before = process->probe.stat;
    if (!probe_read(&process->probe, process->pid)) {
        process->gone = true;
        return;
    }
    const ProcStat *stat = &process->probe.stat;
    process->gone = is_dead(stat);
    process->clock_ns = process->probe.totals[AMOUNT_CPU_NS];
    if (process->clock_ns > process->written[AMOUNT_CPU_NS] ||
        stat->rss_bytes != process->written_rss_bytes) {
        process->active = range_length_ns(process->active) > 0 ? process->active : populace->sweep;
        process->due = true;
    }
    const bool renamed = strcmp(before.name, stat->name) != 0;
    if (renamed)
        process->task.serial = 0;
    if (renamed || populace->sweep.to_ns >= process->recheck_ns)
        identify(populace, process);
}

static void observe(const Populace *populace, Process *process, SweepKind kind, bool settling)
{
    uint64_t clock_ns = 0;
    if (process->gone || !probe_clock(process->pid, &clock_ns)) {
        process->gone = true;
        return;
    }
    const bool ran = clock_ns != process->clock_ns;
    const uint64_t unwritten_ns = clock_ns - process->written[AMOUNT_CPU_NS];
    if (ran && clock_ns - process->clock_ns >= NOTABLE_CPU_NS)
        process->active = populace->sweep; /* or a burst would be spread over the quiet before it */
    else if (ran)
        process->active = range_union(process->active, populace->sweep);
    process->clock_ns = clock_ns;
    /* A clock that fell, as another process's may, makes a huge difference. */
    if (kind == SWEEP_THOROUGH || unwritten_ns >= NOTABLE_CPU_NS || (unwritten_ns > 0 && settling))
        reread(populace, process);
}

static void collect_command_lines(const Populace *populace)
{
    for (CommandLine *line; (line = command_lines_take(populace->command_lines)); g_free(line)) {
        Process *process = find(populace, line->pid);
        if (process == NULL || process->ticket != line->ticket)
            continue;
        process->ticket = 0;
        if (line->text[0] != '\0')
            set_text(process, &process->command, line->text);
    }
}

/* False where the record is not this process's. */
static bool apply_record(const Populace *populace, Process *process, const Exit *exit)
{
    ProcStat *stat = process != NULL ? &process->probe.stat : NULL;
    if (stat == NULL || process->has_record || stat->start_ns > exit->life.from_ns + TICK_NS)
        return false;
    process->has_record = true;
    if (process->closed)
        return false;
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        process->probe.totals[i] = MAX(process->probe.totals[i], exit->totals[i]);
    if (!stat->kernel_thread && !stat->zombie && strcmp(stat->name, exit->name) != 0) {
        g_strlcpy(stat->name, exit->name, sizeof stat->name);
        g_clear_pointer(&process->command, g_free); /* it was another program's */
        process->task.serial = 0;
    }
    const uint64_t from_ns = MAX(populace->sweep.from_ns, stat->start_ns);
    process->active = (TimeRange){from_ns, MAX(exit->life.to_ns, from_ns + 1)};
    process->gone = true;
    return true;
}

static const char *inherited_cgroup(const Populace *populace, GHashTable *records, const Exit *exit)
{
    for (size_t i = 0; i < MAX_ANCESTORS && exit != NULL; i++) {
        const Process *parent = find(populace, exit->parent_pid);
        if (parent != NULL && parent->cgroup != NULL)
            return parent->cgroup;
        exit = g_hash_table_lookup(records, GINT_TO_POINTER(exit->parent_pid));
    }
    return "";
}

static void apply_records(Populace *populace)
{
    g_autoptr(GArray) exits = exits_take(populace->exits);
    if (exits->len == 0)
        return;
    g_autoptr(GHashTable) records = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < exits->len; i++) {
        Exit *exit = &g_array_index(exits, Exit, i);
        g_hash_table_insert(records, GINT_TO_POINTER(exit->pid), exit);
    }
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < populace->processes->len; i++) {
        Process *process = populace->processes->pdata[i];
        if (process->gone && find(populace, process->pid) != process)
            g_hash_table_insert(replaced, GINT_TO_POINTER(process->pid), process);
    }
    g_autoptr(GArray) strangers = g_array_new(false, false, sizeof(Stranger));
    for (guint i = 0; i < exits->len; i++) {
        const Exit *exit = &g_array_index(exits, Exit, i);
        Process *older = g_hash_table_lookup(replaced, GINT_TO_POINTER(exit->pid));
        if (apply_record(populace, older, exit) ||
            apply_record(populace, find(populace, exit->pid), exit))
            continue;
        /* One from before the run that ended before the first sweep has a past but no baseline. */
        if (exit->life.from_ns >= populace->options.launched_ns)
            g_array_append_vals(strangers,
                                &(Stranger){exit, inherited_cgroup(populace, records, exit)}, 1);
    }
    journal_write_strangers(&populace->journal, strangers, populace->sweep);
}

static void write_row(Populace *populace, Process *process, TimeRange range, uint32_t flags)
{
    const Probe *probe = &process->probe;
    if (process->task.serial == 0)
        process->task =
            journal_task(&populace->journal, process->pid, probe->stat.start_ns, probe->stat.name,
                         process->uid, process->cgroup != NULL ? process->cgroup : "",
                         process->command != NULL ? process->command : "");
    Usage usage = {
        .range = range,
        .growth_bytes = (int64_t)(probe->stat.rss_bytes - process->written_rss_bytes),
        .rss_bytes = probe->stat.rss_bytes,
        .threads = probe->stat.threads,
        .flags = flags | (probe->io_denied ? USAGE_NO_IO : 0),
    };
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        usage.amounts[i] = probe->totals[i] - process->written[i];
    journal_write(&populace->journal, usage, &process->task);
    memcpy(process->written, probe->totals, sizeof process->written);
    process->written_rss_bytes = probe->stat.rss_bytes;
}

static void write_changes(Populace *populace, Process *process)
{
    const bool changed = process->due || process->gone;
    if (process->closed || !(changed || (process->task.serial == 0 && process->task.pid != 0)))
        return;
    TimeRange range = range_length_ns(process->active) > 0 ? process->active : populace->sweep;
    if (process->gone && !process->has_record)
        range.to_ns = populace->sweep.to_ns;
    write_row(populace, process, range, process->gone ? USAGE_EXITED : 0);
    process->closed = process->gone;
    process->due = false;
    if (changed)
        process->active = (TimeRange){0};
}

/* A zombie stays, or each listing would find it anew. */
static void forget_the_gone(Populace *populace)
{
    guint kept = 0;
    for (guint i = 0; i < populace->processes->len; i++) {
        Process *process = populace->processes->pdata[i];
        uint64_t clock_ns = 0;
        const bool newest = !process->gone || find(populace, process->pid) == process;
        if (!process->gone || (newest && probe_clock(process->pid, &clock_ns))) {
            populace->processes->pdata[kept++] = process;
            continue;
        }
        if (newest)
            g_hash_table_remove(populace->by_pid, GINT_TO_POINTER(process->pid));
        free_process(process);
    }
    g_ptr_array_set_size(populace->processes, (gint)kept);
}

/* At the start of the run, those that were born since have yet to come. */
static void call_roll(Populace *populace, uint64_t time_ns)
{
    uint32_t flags = USAGE_ROLL_CALL;
    for (guint i = 0; i < populace->processes->len; i++) {
        Process *process = populace->processes->pdata[i];
        if (process->gone || process->due)
            continue;
        write_row(populace, process, (TimeRange){time_ns, time_ns}, flags);
        flags = 0;
    }
}

void populace_sweep(Populace *populace, SweepKind kind)
{
    populace->sweep =
        (TimeRange){populace->sweep.to_ns, MAX(clock_now_ns(), populace->sweep.to_ns + 1)};
    const bool settling =
        kind != SWEEP_CHANGES || populace->sweep.to_ns - populace->settled_ns >= USAGE_DELAY_NS;
    if (settling)
        populace->settled_ns = populace->sweep.to_ns;

    GPtrArray *processes = populace->processes;
    for (guint i = 0; i < processes->len; i++)
        observe(populace, processes->pdata[i], kind, settling);
    g_autoptr(GArray) pids = births_find(
        &populace->births, kind == SWEEP_FIRST || kind == SWEEP_THOROUGH, processes->len);
    for (guint i = 0; i < pids->len; i++)
        discover(populace, g_array_index(pids, int32_t, i), kind == SWEEP_FIRST);
    if (populace->command_lines != NULL)
        collect_command_lines(populace);

    if (kind == SWEEP_FIRST)
        call_roll(populace, populace->sweep.from_ns);
    /* A process sends its record before it dies, so by now all that were found dead have one. */
    if (populace->exits != NULL)
        apply_records(populace);
    for (guint i = 0; i < processes->len; i++)
        write_changes(populace, processes->pdata[i]);
    forget_the_gone(populace);
    if (kind == SWEEP_ROLL_CALL || kind == SWEEP_THOROUGH)
        call_roll(populace, populace->sweep.to_ns);
}

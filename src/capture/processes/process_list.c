#include "process_list.h"

#include <unistd.h>

#include "births.h"
#include "process_entry.h"

/* A process that is nearly idle is written down this seldom. */
#define USAGE_DELAY_NS (4 * NS_PER_S)
/* Less CPU than this waits to be written until more has come, or for USAGE_DELAY_NS. */
#define NOTABLE_CPU_NS (2 * NS_PER_MS)
/* drilltop's own small, steady use would otherwise be most of a quiet machine's rows. */
#define OWN_NOTABLE_CPU_NS (40 * NS_PER_MS)
/* Sleepers are checked this often, or once this much CPU time is unexplained. */
#define SLEEPERS_NS (2 * NS_PER_S)
#define UNEXPLAINED_NS (20 * NS_PER_MS)
#define STAYS_AWAKE_NS (3 * NS_PER_S)
#define TICK_NS (10 * NS_PER_MS)
/* Command lines that are not known to change are reread at about one per this time, in total. */
#define COMMAND_SPACING_NS (4 * NS_PER_MS)
#define MAX_ANCESTORS 16
/* At most this many long-running, busy processes keep their /proc files open. */
#define MAX_HELD 8
#define HELD_FROM_CPU_NS NS_PER_S

struct ProcessList {
    bool lacks_commands;
    ProcessScanOptions options;
    Exits *exits;
    CommandLines *command_lines; /* NULL where they are not wanted */
    Journal journal;
    Births births;
    SharedMemory shared_memory;
    int32_t own_pid;
    int32_t own_tid;
    GPtrArray *processes; /* oldest first; a pid may have several */
    GPtrArray *awake;     /* those of them that every sweep looks at */
    GHashTable *by_pid;   /* the newest of each pid */
    TimeRange sweep;      /* from the last one to this one */
    uint64_t settled_ns;  /* when the nearly idle were last written */
    uint64_t roused_ns;   /* when the sleepers were last looked at */
    uint64_t unexplained_ns;
};

ProcessList *process_list_new(const ProcessScanOptions *options, Exits *exits, UsageVisitor emit,
                              void *user)
{
    ProcessList *process_list = g_new(ProcessList, 1);
    *process_list = (ProcessList){
        .options = *options,
        .exits = exits,
        .command_lines = options->arguments == ARGUMENTS_NONE
                             ? NULL
                             : command_lines_new(options->arguments != ARGUMENTS_ALL),
        .journal = journal_new(options->registry, options->start_ns, emit, user),
        .own_pid = getpid(),
        .own_tid = gettid(),
        .processes = g_ptr_array_new(),
        .awake = g_ptr_array_new(),
        .roused_ns = options->start_ns,
        .by_pid = g_hash_table_new(NULL, NULL),
        .sweep.to_ns = options->start_ns,
        .settled_ns = options->start_ns,
    };
    return process_list;
}

void process_list_free(ProcessList *process_list)
{
    for (guint i = 0; i < process_list->processes->len; i++)
        process_entry_free(process_list->processes->pdata[i]);
    g_ptr_array_unref(process_list->processes);
    g_ptr_array_unref(process_list->awake);
    g_hash_table_unref(process_list->by_pid);
    g_clear_pointer(&process_list->command_lines, command_lines_free);
    births_clear(&process_list->births);
    journal_clear(&process_list->journal);
    g_free(process_list);
}

static ProcessEntry *find(const ProcessList *process_list, int32_t pid)
{
    return g_hash_table_lookup(process_list->by_pid, GINT_TO_POINTER(pid));
}

static void wake(const ProcessList *process_list, ProcessEntry *process)
{
    if (!process->awake)
        g_ptr_array_add(process_list->awake, process);
    process->awake = true;
}

static void discover(ProcessList *process_list, int32_t pid, bool first)
{
    const ProcessEntry *known = find(process_list, pid);
    Probe probe = {0};
    uint32_t uid = 0;
    /* The CPU clock accepts our own thread id as if it were a process, so skip that. */
    if (pid == process_list->own_tid || (known != NULL && !known->gone) ||
        !probe_read(&probe, pid) ||
        (known != NULL && known->probe.stat.start_ticks == probe.stat.start_ticks) ||
        !probe_user(pid, &uid))
        return;
    ProcessEntry *process = g_new(ProcessEntry, 1);
    *process = (ProcessEntry){
        .pid = pid, .clock_ns = probe.totals[AMOUNT_CPU_NS], .probe = probe, .uid = uid};
    process->task.start_ns = registry_start_from_stat(process_list->options.registry,
                                                      ASKED_BY_PROCESS_SCAN, pid, &probe.stat);
    g_ptr_array_add(process_list->processes, process);
    g_hash_table_insert(process_list->by_pid, GINT_TO_POINTER(pid), process);
    wake(process_list, process);
    const ProcessEntry *parent = find(process_list, probe.stat.parent_pid);
    process->descends =
        membership_is_root(process_list->options.membership, pid, probe.stat.start_ns) ||
        (parent != NULL && parent->descends &&
         probe.stat.start_ns + TICK_NS > process_list->options.launched_ns);
    process_entry_identify(process, process_list->sweep.to_ns);
    if (process->cgroup == NULL && parent != NULL)
        process->cgroup = g_strdup(parent->cgroup);

    /* A process's earlier use counts only if it was born lately, and during the run. */
    const uint64_t since_ns =
        process_list->sweep.from_ns - MIN(process_list->sweep.from_ns, USAGE_DELAY_NS + NS_PER_S);
    if (probe.stat.start_ns + TICK_NS > MAX(since_ns, process_list->options.launched_ns)) {
        footprint_read(&process->footprint, pid, &probe.stat,
                       first ? NULL : &process_list->shared_memory);
        if (probe.stat.forked)
            footprint_inherit(&process->footprint, &probe.stat,
                              parent != NULL ? &parent->footprint : NULL,
                              parent != NULL ? &parent->probe.stat : NULL);
        process->active = (TimeRange){
            CLAMP(probe.stat.start_ns, process_list->roused_ns, process_list->sweep.to_ns - 1),
            process_list->sweep.to_ns};
        process->ran_ns = process_list->sweep.to_ns;
        process->due = true;
    } else {
        memcpy(process->written, probe.totals, sizeof process->written);
        process->written_rss_bytes = probe.stat.rss_bytes;
        footprint_read(&process->footprint, pid, &probe.stat, NULL);
        process->written_own_bytes = process_entry_own_bytes(process);
        process->due = !first;
    }
    /* A process that is first seen while exiting is left to its exit record, if there are any. */
    const bool recorded =
        process_list->exits != NULL && probe.stat.exiting && probe.stat.threads == 1;
    process->gone = recorded || process_entry_is_dead(&probe.stat);
    process->closed = recorded || (process->gone && range_length_ns(process->active) == 0);
}

/* Returns the CPU time that it has used since the last look. */
static uint64_t observe(ProcessList *process_list, ProcessEntry *process, SweepKind kind,
                        bool settling)
{
    uint64_t clock_ns = 0;
    if (process->gone || !probe_clock(process->pid, &clock_ns)) {
        process->gone = true;
        wake(process_list, process);
        return 0;
    }
    /*
     * If the pid was reused, the clock may have fallen. The difference then wraps, forcing a
     * reread.
     */
    const uint64_t used_ns = clock_ns - process->clock_ns;
    const uint64_t unwritten_ns = clock_ns - process->written[AMOUNT_CPU_NS];
    if (used_ns == 0 && kind != SWEEP_THOROUGH && !(unwritten_ns > 0 && settling))
        return 0;
    const uint64_t notable_ns =
        process->pid == process_list->own_pid ? OWN_NOTABLE_CPU_NS : NOTABLE_CPU_NS;
    /*
     * A burst is dated to this sweep alone. A sleeper's burst would have caused an earlier check.
     */
    if (used_ns >= (process->awake ? notable_ns : UNEXPLAINED_NS))
        process->active = process_list->sweep;
    else if (used_ns > 0)
        process->active =
            range_union(process->active, (TimeRange){process->awake ? process_list->sweep.from_ns
                                                                    : process_list->roused_ns,
                                                     process_list->sweep.to_ns});
    process->ran_ns = used_ns > 0 ? process_list->sweep.to_ns : process->ran_ns;
    process->command_due |= used_ns > 0 && process->pid != process_list->own_pid;
    process->clock_ns = clock_ns;
    wake(process_list, process);
    if (kind == SWEEP_THOROUGH || unwritten_ns >= notable_ns || settling)
        process_entry_reread(process, process_list->sweep, &process_list->shared_memory);
    return MIN(used_ns, clock_ns);
}

/* A daemon's parent exits before any sweep sees it, but the profiler saw both forks. */
static void adopt_children(const ProcessList *process_list, const GPtrArray *children)
{
    for (guint i = 0; i < children->len; i++) {
        const ChildProcess *child = children->pdata[i];
        ProcessEntry *process = find(process_list, child->pid);
        if (process == NULL || process->gone || process->descends ||
            process->probe.stat.start_ns > child->start_ns + 2 * TICK_NS)
            continue;
        process->descends = true;
        process_entry_identify(process, process_list->sweep.to_ns);
        wake(process_list, process);
    }
}

/* Only a process that has run can have changed its command line. */
static void read_command_lines(ProcessList *process_list)
{
    uint64_t gap_ns = 0;
    for (guint i = 0; i < process_list->awake->len; i++) {
        const ProcessEntry *process = process_list->awake->pdata[i];
        gap_ns += process->command_due && process->command != NULL ? COMMAND_SPACING_NS : 0;
    }
    for (guint i = 0; i < process_list->awake->len; i++)
        process_entry_ask_command(process_list->awake->pdata[i], process_list->sweep.to_ns,
                                  MIN(gap_ns, USAGE_DELAY_NS), process_list->command_lines,
                                  process_list->options.membership);
    process_list->lacks_commands |= command_lines_full(process_list->command_lines);
    for (CommandLine *line; (line = command_lines_take(process_list->command_lines));
         g_free(line)) {
        ProcessEntry *process = find(process_list, line->pid);
        if (process == NULL || process->ticket != line->ticket)
            continue;
        wake(process_list, process);
        process_entry_take_command(process, line, process_list->sweep);
    }
}

/* False where the record is not this process's. */
static bool apply_record(const ProcessList *process_list, ProcessEntry *process, const Exit *exit)
{
    ProcStat *stat = process != NULL ? &process->probe.stat : NULL;
    if (stat == NULL || process->has_record || stat->start_ns > exit->life.from_ns + TICK_NS)
        return false;
    process->has_record = true;
    wake(process_list, process);
    if (process->closed)
        return false;
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        process->probe.totals[i] = MAX(process->probe.totals[i], exit->totals[i]);
    if (!stat->kernel_thread && !stat->zombie && strcmp(stat->name, exit->name) != 0) {
        g_strlcpy(stat->name, exit->name, sizeof stat->name);
        g_clear_pointer(&process->command, g_free); /* it was another program's */
        process->task.serial = 0;
    }
    const uint64_t from_ns = MAX(process_list->sweep.from_ns, stat->start_ns);
    process->active = (TimeRange){from_ns, MAX(exit->life.to_ns, from_ns + 1)};
    process->gone = true;
    return true;
}

static const char *inherited_cgroup(const ProcessList *process_list, GHashTable *records,
                                    const Exit *exit)
{
    for (size_t i = 0; i < MAX_ANCESTORS && exit != NULL; i++) {
        const ProcessEntry *parent = find(process_list, exit->parent_pid);
        if (parent != NULL && parent->cgroup != NULL)
            return parent->cgroup;
        exit = g_hash_table_lookup(records, GINT_TO_POINTER(exit->parent_pid));
    }
    return "";
}

static void apply_records(ProcessList *process_list)
{
    g_autoptr(GArray) exits = exits_take(process_list->exits);
    if (exits->len == 0)
        return;
    g_autoptr(GHashTable) records = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < exits->len; i++) {
        Exit *exit = &g_array_index(exits, Exit, i);
        g_hash_table_insert(records, GINT_TO_POINTER(exit->pid), exit);
    }
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < process_list->awake->len; i++) {
        ProcessEntry *process = process_list->awake->pdata[i];
        if (process->gone && find(process_list, process->pid) != process)
            g_hash_table_insert(replaced, GINT_TO_POINTER(process->pid), process);
    }
    g_autoptr(GArray) strangers = g_array_new(false, false, sizeof(Stranger));
    for (guint i = 0; i < exits->len; i++) {
        const Exit *exit = &g_array_index(exits, Exit, i);
        ProcessEntry *older = g_hash_table_lookup(replaced, GINT_TO_POINTER(exit->pid));
        if (apply_record(process_list, older, exit) ||
            apply_record(process_list, find(process_list, exit->pid), exit))
            continue;
        /* Skip one from before the run: its totals include use from before the run began. */
        if (exit->life.from_ns >= process_list->options.launched_ns)
            g_array_append_vals(
                strangers, &(Stranger){exit, inherited_cgroup(process_list, records, exit)}, 1);
    }
    journal_write_strangers(&process_list->journal, strangers, process_list->sweep);
}

/* Moves idle processes out of `awake`. A zombie stays known, or each listing would find it anew. */
static void let_sleep(ProcessList *process_list)
{
    guint kept = 0;
    guint held = 0;
    for (guint i = 0; i < process_list->awake->len; i++) {
        ProcessEntry *process = process_list->awake->pdata[i];
        if (process->gone) {
            const bool newest = find(process_list, process->pid) == process;
            uint64_t clock_ns = 0;
            process->forgotten = !newest || !probe_clock(process->pid, &clock_ns);
            process->clock_ns = clock_ns;
            if (newest && process->forgotten)
                g_hash_table_remove(process_list->by_pid, GINT_TO_POINTER(process->pid));
        }
        /* A title can change with next to no CPU time, as when a statement waits for a lock. */
        const bool watched = process->has_title || process->ticket != 0 ||
                             (process->command_due && process_list->command_lines != NULL);
        process->awake = !process->gone &&
                         (watched || process->ran_ns + STAYS_AWAKE_NS > process_list->sweep.to_ns);
        if (process->awake)
            process_list->awake->pdata[kept++] = process;
        const bool busy = process->awake && process->ran_ns == process_list->sweep.to_ns &&
                          process->clock_ns >= HELD_FROM_CPU_NS &&
                          process->clock_ns == process->written[AMOUNT_CPU_NS];
        if (!busy || ++held > MAX_HELD)
            probe_release(&process->probe);
        else if (!process->probe.held)
            probe_hold(&process->probe, process->pid);
    }
    g_ptr_array_set_size(process_list->awake, (gint)kept);
}

static void rouse_sleepers(ProcessList *process_list, SweepKind kind, bool settling)
{
    guint kept = 0;
    for (guint i = 0; i < process_list->processes->len; i++) {
        ProcessEntry *process = process_list->processes->pdata[i];
        if (process->forgotten) {
            process_entry_free(process);
            continue;
        }
        process_list->processes->pdata[kept++] = process;
        if (!process->awake)
            observe(process_list, process, kind, settling);
    }
    g_ptr_array_set_size(process_list->processes, (gint)kept);
    process_list->unexplained_ns = 0;
}

/* A pid chosen with clone3() or ns_last_pid is not found as new, but may reuse one just freed. */
static void discover_heirs(ProcessList *process_list)
{
    for (guint i = 0; i < process_list->awake->len; i++) {
        const ProcessEntry *process = process_list->awake->pdata[i];
        uint64_t clock_ns = 0;
        if (process->gone && probe_clock(process->pid, &clock_ns) &&
            (!process->closed || clock_ns != process->clock_ns))
            discover(process_list, process->pid, false);
    }
}

/* Skips processes that are due: in the first keyframe, those were born after its time. */
static void call_roll(ProcessList *process_list, uint64_t time_ns)
{
    uint32_t flags = USAGE_KEYFRAME;
    for (guint i = 0; i < process_list->processes->len; i++) {
        ProcessEntry *process = process_list->processes->pdata[i];
        if (process->gone || process->due)
            continue;
        process_entry_write(process, &process_list->journal, (TimeRange){time_ns, time_ns}, flags);
        flags = 0;
    }
}

/* Returns whether it has looked at the sleepers too. */
static bool look_around(ProcessList *process_list, SweepKind kind)
{
    const uint64_t now_ns = process_list->sweep.to_ns;
    const bool settling =
        kind != SWEEP_CHANGES || now_ns - process_list->settled_ns >= USAGE_DELAY_NS;
    process_list->settled_ns = settling ? now_ns : process_list->settled_ns;
    /* Taken before new pids are looked for, so that each of these is found if it still lives. */
    g_autoptr(GPtrArray) children = membership_take_children(process_list->options.membership);
    uint64_t explained_ns = 0;
    for (guint i = 0; i < process_list->awake->len; i++)
        explained_ns += observe(process_list, process_list->awake->pdata[i], kind, settling);

    const bool sleepers_due = settling || now_ns - process_list->roused_ns >= SLEEPERS_NS;
    const uint64_t busy_before_ns = process_list->births.busy_ns;
    const ListWhen when = kind == SWEEP_FIRST || kind == SWEEP_THOROUGH ? LIST_ALWAYS
                          : settling                                    ? LIST_IF_IN_DOUBT
                                                                        : LIST_IF_NEEDED;
    g_autoptr(GArray) pids = births_find(&process_list->births, when, process_list->processes->len);
    process_list->unexplained_ns +=
        process_list->births.busy_ns - MIN(busy_before_ns, process_list->births.busy_ns);
    process_list->unexplained_ns -= MIN(explained_ns, process_list->unexplained_ns);
    const bool rousing = sleepers_due || process_list->unexplained_ns >= UNEXPLAINED_NS;
    if (rousing)
        rouse_sleepers(process_list, kind, settling);

    for (guint i = 0; i < pids->len; i++)
        discover(process_list, g_array_index(pids, int32_t, i), kind == SWEEP_FIRST);
    discover_heirs(process_list);
    shared_memory_settle(&process_list->shared_memory);
    adopt_children(process_list, children);
    if (process_list->command_lines != NULL)
        read_command_lines(process_list);
    return rousing;
}

static void forget_users(ProcessList *process_list)
{
    g_autoptr(GHashTable) uids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < process_list->processes->len; i++) {
        const ProcessEntry *process = process_list->processes->pdata[i];
        g_hash_table_add(uids, GUINT_TO_POINTER(process->uid));
    }
    journal_keep_users(&process_list->journal, uids);
}

void process_list_sweep(ProcessList *process_list, SweepKind kind)
{
    const uint64_t before_ns = process_list->sweep.to_ns;
    process_list->sweep = (TimeRange){before_ns, MAX(clock_now_ns(), before_ns + 1)};
    if (look_around(process_list, kind))
        process_list->roused_ns = process_list->sweep.to_ns;
    if (kind == SWEEP_FIRST)
        call_roll(process_list, process_list->sweep.from_ns);
    /* A process sends its record before it dies, so by now all that were found dead have one. */
    if (process_list->exits != NULL)
        apply_records(process_list);
    for (guint i = 0; i < process_list->awake->len; i++)
        process_entry_write_changes(process_list->awake->pdata[i], &process_list->journal,
                                    process_list->sweep);
    let_sleep(process_list);
    if (kind == SWEEP_KEYFRAME || kind == SWEEP_THOROUGH)
        call_roll(process_list, process_list->sweep.to_ns);
    if (kind == SWEEP_THOROUGH)
        forget_users(process_list);
}

uint64_t process_list_written_until_ns(const ProcessList *process_list)
{
    /* Rows' times are rounded down to a millisecond. */
    return process_list->settled_ns - NS_PER_MS;
}

bool process_list_lacks_commands(const ProcessList *process_list)
{
    return process_list->lacks_commands;
}

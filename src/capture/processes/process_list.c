#include "process_list.h"

#include <unistd.h>

#include "new_pids.h"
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
    UsageRows rows;
    NewPids new_pids;
    SharedMemory shared_memory;
    int32_t own_pid;
    int32_t own_tid;
    GPtrArray *processes;         /* oldest first; a pid may have several */
    GPtrArray *awake;             /* those of them that every sweep looks at */
    GHashTable *by_pid;           /* the newest of each pid */
    TimeRange sweep;              /* from the last one to this one */
    uint64_t settled_ns;          /* when the nearly idle were last written */
    uint64_t sleepers_checked_ns; /* when the sleepers were last looked at */
    uint64_t unexplained_ns;
};

ProcessList *process_list_new(const ProcessScanOptions *options, Exits *exits, UsageVisitor emit,
                              void *user)
{
    ProcessList *list = g_new(ProcessList, 1);
    *list = (ProcessList){
        .options = *options,
        .exits = exits,
        .command_lines = options->arguments == ARGUMENTS_NONE
                             ? NULL
                             : command_lines_new(options->arguments != ARGUMENTS_ALL),
        .rows = usage_rows_new(options->registry, options->start_ns, emit, user),
        .own_pid = getpid(),
        .own_tid = gettid(),
        .processes = g_ptr_array_new(),
        .awake = g_ptr_array_new(),
        .sleepers_checked_ns = options->start_ns,
        .by_pid = g_hash_table_new(NULL, NULL),
        .sweep.to_ns = options->start_ns,
        .settled_ns = options->start_ns,
    };
    return list;
}

void process_list_free(ProcessList *list)
{
    for (guint i = 0; i < list->processes->len; i++)
        process_entry_free(list->processes->pdata[i]);
    g_ptr_array_unref(list->processes);
    g_ptr_array_unref(list->awake);
    g_hash_table_unref(list->by_pid);
    g_clear_pointer(&list->command_lines, command_lines_free);
    new_pids_clear(&list->new_pids);
    usage_rows_clear(&list->rows);
    g_free(list);
}

static ProcessEntry *find(const ProcessList *list, int32_t pid)
{
    return g_hash_table_lookup(list->by_pid, GINT_TO_POINTER(pid));
}

static void wake(const ProcessList *list, ProcessEntry *process)
{
    if (!process->awake)
        g_ptr_array_add(list->awake, process);
    process->awake = true;
}

static void discover(ProcessList *list, int32_t pid, bool first)
{
    const ProcessEntry *known = find(list, pid);
    ProcessStats stats = {0};
    uint32_t uid = 0;
    /* The CPU clock accepts our own thread id as if it were a process, so skip that. */
    if (pid == list->own_tid || (known != NULL && !known->gone) ||
        !process_stats_read(&stats, pid) ||
        (known != NULL && known->stats.stat.start_ticks == stats.stat.start_ticks) ||
        !process_user(pid, &uid))
        return;
    ProcessEntry *process = g_new(ProcessEntry, 1);
    *process = (ProcessEntry){
        .pid = pid, .clock_ns = stats.totals[AMOUNT_CPU_NS], .stats = stats, .uid = uid};
    process->task.start_ns =
        registry_start_from_stat(list->options.registry, ASKED_BY_PROCESS_SCAN, pid, &stats.stat);
    g_ptr_array_add(list->processes, process);
    g_hash_table_insert(list->by_pid, GINT_TO_POINTER(pid), process);
    wake(list, process);
    const ProcessEntry *parent = find(list, stats.stat.parent_pid);
    process->descends = membership_is_root(list->options.membership, pid, stats.stat.start_ns) ||
                        (parent != NULL && parent->descends &&
                         stats.stat.start_ns + TICK_NS > list->options.launched_ns);
    process_entry_identify(process, list->sweep.to_ns);
    if (process->cgroup == NULL && parent != NULL)
        process->cgroup = g_strdup(parent->cgroup);

    /* A process's earlier use counts only if it was born lately, and during the run. */
    const uint64_t since_ns =
        list->sweep.from_ns - MIN(list->sweep.from_ns, USAGE_DELAY_NS + NS_PER_S);
    if (stats.stat.start_ns + TICK_NS > MAX(since_ns, list->options.launched_ns)) {
        footprint_read(&process->footprint, pid, &stats.stat, first ? NULL : &list->shared_memory);
        if (stats.stat.forked)
            footprint_inherit(&process->footprint, &stats.stat,
                              parent != NULL ? &parent->footprint : NULL,
                              parent != NULL ? &parent->stats.stat : NULL);
        process->active = (TimeRange){
            CLAMP(stats.stat.start_ns, list->sleepers_checked_ns, list->sweep.to_ns - 1),
            list->sweep.to_ns};
        process->ran_ns = list->sweep.to_ns;
        process->due = true;
    } else {
        memcpy(process->written, stats.totals, sizeof process->written);
        process->written_rss_bytes = stats.stat.rss_bytes;
        footprint_read(&process->footprint, pid, &stats.stat, NULL);
        process->written_own_bytes = process_entry_own_bytes(process);
        process->due = !first;
    }
    /* A process that is first seen while exiting is left to its exit record, if there are any. */
    const bool recorded = list->exits != NULL && stats.stat.exiting && stats.stat.threads == 1;
    process->gone = recorded || process_entry_is_dead(&stats.stat);
    process->closed = recorded || (process->gone && range_length_ns(process->active) == 0);
}

/* Returns the CPU time that it has used since the last look. */
static uint64_t observe(ProcessList *list, ProcessEntry *process, SweepKind kind, bool settling)
{
    uint64_t clock_ns = 0;
    if (process->gone || !process_cpu_time(process->pid, &clock_ns)) {
        process->gone = true;
        wake(list, process);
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
    const uint64_t notable_ns = process->pid == list->own_pid ? OWN_NOTABLE_CPU_NS : NOTABLE_CPU_NS;
    /*
     * A burst is dated to this sweep alone. A sleeper's burst would have caused an earlier check.
     */
    if (used_ns >= (process->awake ? notable_ns : UNEXPLAINED_NS))
        process->active = list->sweep;
    else if (used_ns > 0)
        process->active =
            range_union(process->active, (TimeRange){process->awake ? list->sweep.from_ns
                                                                    : list->sleepers_checked_ns,
                                                     list->sweep.to_ns});
    process->ran_ns = used_ns > 0 ? list->sweep.to_ns : process->ran_ns;
    process->command_due |= used_ns > 0 && process->pid != list->own_pid;
    process->clock_ns = clock_ns;
    wake(list, process);
    if (kind == SWEEP_THOROUGH || unwritten_ns >= notable_ns || settling)
        process_entry_reread(process, list->sweep, &list->shared_memory);
    return MIN(used_ns, clock_ns);
}

/* A daemon's parent exits before any sweep sees it, but the profiler saw both forks. */
static void adopt_children(const ProcessList *list, const GPtrArray *children)
{
    for (guint i = 0; i < children->len; i++) {
        const ChildProcess *child = children->pdata[i];
        ProcessEntry *process = find(list, child->pid);
        if (process == NULL || process->gone || process->descends ||
            process->stats.stat.start_ns > child->start_ns + START_TOLERANCE_NS)
            continue;
        process->descends = true;
        process_entry_identify(process, list->sweep.to_ns);
        wake(list, process);
    }
}

/* Only a process that has run can have changed its command line. */
static void read_command_lines(ProcessList *list)
{
    uint64_t gap_ns = 0;
    for (guint i = 0; i < list->awake->len; i++) {
        const ProcessEntry *process = list->awake->pdata[i];
        gap_ns += process->command_due && process->command != NULL ? COMMAND_SPACING_NS : 0;
    }
    for (guint i = 0; i < list->awake->len; i++)
        process_entry_ask_command(list->awake->pdata[i], list->sweep.to_ns,
                                  MIN(gap_ns, USAGE_DELAY_NS), list->command_lines,
                                  list->options.membership);
    list->lacks_commands |= command_lines_full(list->command_lines);
    for (CommandLine *line; (line = command_lines_take(list->command_lines)); g_free(line)) {
        ProcessEntry *process = find(list, line->pid);
        if (process == NULL || process->ticket != line->ticket)
            continue;
        wake(list, process);
        process_entry_take_command(process, line, list->sweep);
    }
}

/* False where the record is not this process's. */
static bool apply_record(const ProcessList *list, ProcessEntry *process, const Exit *exit)
{
    ProcStat *stat = process != NULL ? &process->stats.stat : NULL;
    if (stat == NULL || process->has_record || stat->start_ns > exit->life.from_ns + TICK_NS)
        return false;
    process->has_record = true;
    wake(list, process);
    if (process->closed)
        return false;
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        process->stats.totals[i] = MAX(process->stats.totals[i], exit->totals[i]);
    if (!stat->kernel_thread && !stat->zombie && strcmp(stat->name, exit->name) != 0) {
        g_strlcpy(stat->name, exit->name, sizeof stat->name);
        g_clear_pointer(&process->command, g_free); /* it was another program's */
        process->task.serial = 0;
    }
    const uint64_t from_ns = MAX(list->sweep.from_ns, stat->start_ns);
    process->active = (TimeRange){from_ns, MAX(exit->life.to_ns, from_ns + 1)};
    process->gone = true;
    return true;
}

static const char *inherited_cgroup(const ProcessList *list, GHashTable *records, const Exit *exit)
{
    for (size_t i = 0; i < MAX_ANCESTORS && exit != NULL; i++) {
        const ProcessEntry *parent = find(list, exit->parent_pid);
        if (parent != NULL && parent->cgroup != NULL)
            return parent->cgroup;
        exit = g_hash_table_lookup(records, GINT_TO_POINTER(exit->parent_pid));
    }
    return "";
}

static void apply_records(ProcessList *list)
{
    g_autoptr(GArray) exits = exits_take(list->exits);
    if (exits->len == 0)
        return;
    g_autoptr(GHashTable) records = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < exits->len; i++) {
        Exit *exit = &g_array_index(exits, Exit, i);
        g_hash_table_insert(records, GINT_TO_POINTER(exit->pid), exit);
    }
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < list->awake->len; i++) {
        ProcessEntry *process = list->awake->pdata[i];
        if (process->gone && find(list, process->pid) != process)
            g_hash_table_insert(replaced, GINT_TO_POINTER(process->pid), process);
    }
    g_autoptr(GArray) unseen_exits = g_array_new(false, false, sizeof(UnseenExit));
    for (guint i = 0; i < exits->len; i++) {
        const Exit *exit = &g_array_index(exits, Exit, i);
        ProcessEntry *older = g_hash_table_lookup(replaced, GINT_TO_POINTER(exit->pid));
        if (apply_record(list, older, exit) || apply_record(list, find(list, exit->pid), exit))
            continue;
        /* Skip one from before the run: its totals include use from before the run began. */
        if (exit->life.from_ns >= list->options.launched_ns)
            g_array_append_vals(unseen_exits,
                                &(UnseenExit){exit, inherited_cgroup(list, records, exit)}, 1);
    }
    usage_rows_write_unseen(&list->rows, unseen_exits, list->sweep);
}

/* Moves idle processes out of `awake`. A zombie stays known, or each listing would find it anew. */
static void let_sleep(ProcessList *list)
{
    guint kept = 0;
    guint held = 0;
    for (guint i = 0; i < list->awake->len; i++) {
        ProcessEntry *process = list->awake->pdata[i];
        if (process->gone) {
            const bool newest = find(list, process->pid) == process;
            uint64_t clock_ns = 0;
            process->forgotten = !newest || !process_cpu_time(process->pid, &clock_ns);
            process->clock_ns = clock_ns;
            if (newest && process->forgotten)
                g_hash_table_remove(list->by_pid, GINT_TO_POINTER(process->pid));
        }
        /* A title can change with next to no CPU time, as when a statement waits for a lock. */
        const bool watched = process->has_title || process->ticket != 0 ||
                             (process->command_due && list->command_lines != NULL);
        process->awake =
            !process->gone && (watched || process->ran_ns + STAYS_AWAKE_NS > list->sweep.to_ns);
        if (process->awake)
            list->awake->pdata[kept++] = process;
        const bool busy = process->awake && process->ran_ns == list->sweep.to_ns &&
                          process->clock_ns >= HELD_FROM_CPU_NS &&
                          process->clock_ns == process->written[AMOUNT_CPU_NS];
        if (!busy || ++held > MAX_HELD)
            process_stats_release(&process->stats);
        else if (!process->stats.held)
            process_stats_hold(&process->stats, process->pid);
    }
    g_ptr_array_set_size(list->awake, (gint)kept);
}

static void check_sleepers(ProcessList *list, SweepKind kind, bool settling)
{
    guint kept = 0;
    for (guint i = 0; i < list->processes->len; i++) {
        ProcessEntry *process = list->processes->pdata[i];
        if (process->forgotten) {
            process_entry_free(process);
            continue;
        }
        list->processes->pdata[kept++] = process;
        if (!process->awake)
            observe(list, process, kind, settling);
    }
    g_ptr_array_set_size(list->processes, (gint)kept);
    list->unexplained_ns = 0;
}

/* A pid chosen with clone3() or ns_last_pid is not found as new, but may reuse one just freed. */
static void discover_reused_pids(ProcessList *list)
{
    for (guint i = 0; i < list->awake->len; i++) {
        const ProcessEntry *process = list->awake->pdata[i];
        uint64_t clock_ns = 0;
        if (process->gone && process_cpu_time(process->pid, &clock_ns) &&
            (!process->closed || clock_ns != process->clock_ns))
            discover(list, process->pid, false);
    }
}

/* Skips processes that are due: in the first keyframe, those were born after its time. */
static void write_keyframe(ProcessList *list, uint64_t time_ns)
{
    uint32_t flags = USAGE_KEYFRAME;
    for (guint i = 0; i < list->processes->len; i++) {
        ProcessEntry *process = list->processes->pdata[i];
        if (process->gone || process->due)
            continue;
        process_entry_write(process, &list->rows, (TimeRange){time_ns, time_ns}, flags);
        flags = 0;
    }
}

/* Returns whether it has looked at the sleepers too. */
static bool read_processes(ProcessList *list, SweepKind kind)
{
    const uint64_t now_ns = list->sweep.to_ns;
    const bool settling = kind != SWEEP_CHANGES || now_ns - list->settled_ns >= USAGE_DELAY_NS;
    list->settled_ns = settling ? now_ns : list->settled_ns;
    /* Taken before new pids are looked for, so that each of these is found if it still lives. */
    g_autoptr(GPtrArray) children = membership_take_children(list->options.membership);
    uint64_t explained_ns = 0;
    for (guint i = 0; i < list->awake->len; i++)
        explained_ns += observe(list, list->awake->pdata[i], kind, settling);

    const bool sleepers_due = settling || now_ns - list->sleepers_checked_ns >= SLEEPERS_NS;
    const uint64_t busy_before_ns = list->new_pids.busy_ns;
    const ListWhen when = kind == SWEEP_FIRST || kind == SWEEP_THOROUGH ? LIST_ALWAYS
                          : settling                                    ? LIST_IF_IN_DOUBT
                                                                        : LIST_IF_NEEDED;
    g_autoptr(GArray) pids = new_pids_find(&list->new_pids, when, list->processes->len);
    list->unexplained_ns += list->new_pids.busy_ns - MIN(busy_before_ns, list->new_pids.busy_ns);
    list->unexplained_ns -= MIN(explained_ns, list->unexplained_ns);
    const bool with_sleepers = sleepers_due || list->unexplained_ns >= UNEXPLAINED_NS;
    if (with_sleepers)
        check_sleepers(list, kind, settling);

    for (guint i = 0; i < pids->len; i++)
        discover(list, g_array_index(pids, int32_t, i), kind == SWEEP_FIRST);
    discover_reused_pids(list);
    shared_memory_settle(&list->shared_memory);
    adopt_children(list, children);
    if (list->command_lines != NULL)
        read_command_lines(list);
    return with_sleepers;
}

static void forget_users(ProcessList *list)
{
    g_autoptr(GHashTable) uids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < list->processes->len; i++) {
        const ProcessEntry *process = list->processes->pdata[i];
        g_hash_table_add(uids, GUINT_TO_POINTER(process->uid));
    }
    usage_rows_keep_users(&list->rows, uids);
}

void process_list_sweep(ProcessList *list, SweepKind kind)
{
    const uint64_t before_ns = list->sweep.to_ns;
    list->sweep = (TimeRange){before_ns, MAX(clock_now_ns(), before_ns + 1)};
    if (read_processes(list, kind))
        list->sleepers_checked_ns = list->sweep.to_ns;
    if (kind == SWEEP_FIRST)
        write_keyframe(list, list->sweep.from_ns);
    /* A process sends its record before it dies, so by now all that were found dead have one. */
    if (list->exits != NULL)
        apply_records(list);
    for (guint i = 0; i < list->awake->len; i++)
        process_entry_write_changes(list->awake->pdata[i], &list->rows, list->sweep);
    let_sleep(list);
    if (kind == SWEEP_KEYFRAME || kind == SWEEP_THOROUGH)
        write_keyframe(list, list->sweep.to_ns);
    if (kind == SWEEP_THOROUGH)
        forget_users(list);
}

uint64_t process_list_written_until_ns(const ProcessList *list)
{
    /* Rows' times are rounded down to a millisecond. */
    return list->settled_ns - NS_PER_MS;
}

bool process_list_lacks_commands(const ProcessList *list)
{
    return list->lacks_commands;
}

#include "waits.h"

#include <string.h>
#include <unistd.h>

#include "../tasks/procfs.h"
#include "account.h"
#include "drilltop/base/privilege.h"
#include "drilltop/sampler/cgroup.h"
#include "thread_poller.h"

#define SWEEP_EVERY_NS (250 * NS_PER_MS)
/* The thread poller can take this long to find a thread that has no account yet. */
#define DISCOVERY_NS (2 * NS_PER_S)
/*
 * Tracing resumes once switches have stayed below this rate for a while. That time doubles whenever
 * the last trace was short.
 */
#define CALM_SWITCHES_HZ 500
#define SHORTEST_CALM_NS NS_PER_S
#define LONGEST_CALM_NS (64 * NS_PER_S)
#define SHORT_TRACE_NS (10 * NS_PER_S)

struct Waits {
    WaitContext context;
    Sampler *sampler;
    const Pipeline *pipeline;
    Tasks *tasks;
    WaitSites *sites;
    ThreadPoller *poller;
    GHashTable *accounts; /* by tid */
    bool by_pid;
    bool launched;
    bool by_cgroup;
    int32_t own_pid;

    bool may_trace;
    bool tracing;
    uint64_t mode_began_ns;
    uint64_t swept_ns;
    uint64_t pruned_ns;
    uint64_t complete_ns; /* all waits from before this have been written */
    uint64_t timeslices;  /* seen by polling since the last sweep */
    uint64_t calm_since_ns;
    uint64_t calm_wanted_ns;
};

static Account *find_account(const Waits *waits, int32_t tid)
{
    return g_hash_table_lookup(waits->accounts, GINT_TO_POINTER(tid));
}

static void close_account(Waits *waits, int32_t tid, uint64_t time_ns)
{
    Account *account = find_account(waits, tid);
    if (account != NULL)
        account_close(account, time_ns);
    g_hash_table_remove(waits->accounts, GINT_TO_POINTER(tid));
}

/* NULL for a thread that is out of scope, has ended, or is ours. */
static Account *open_account(Waits *waits, int32_t pid, int32_t tid, uint64_t time_ns, bool newborn)
{
    const Task *task = pid > 0 && tid > 0 && pid != waits->own_pid
                           ? tasks_find_alive(waits->tasks, pid, tid, time_ns)
                           : NULL;
    if (task == NULL)
        return NULL;
    Account *account = find_account(waits, tid);
    if (account != NULL) {
        wait_buffer_set_task(&account->buffer, task);
        return account;
    }
    const uint64_t since_ns = MAX(waits->mode_began_ns, waits->complete_ns);
    account = account_new(&waits->context, task, newborn ? time_ns : MAX(since_ns, task->start_ns),
                          newborn);
    account->traced = newborn && waits->tracing;
    /* A command that we launch has hardly run before its exec. */
    account->has_totals |= waits->launched && g_hash_table_size(waits->accounts) == 0;
    g_hash_table_insert(waits->accounts, GINT_TO_POINTER(tid), account);
    if (!waits->tracing)
        thread_poller_add(waits->poller, pid, tid);
    return account;
}

static void add_snapshot(Waits *waits, const ThreadSnapshot *snapshot)
{
    const bool has_site = snapshot->has_stack || snapshot->denied;
    /* Loading every sleeper on the machine into the task table would cost more than it shows. */
    if (!has_site && snapshot->asleep && find_account(waits, snapshot->tid) == NULL &&
        !waits->by_pid)
        return;
    Account *account = open_account(waits, snapshot->pid, snapshot->tid, snapshot->time_ns, false);
    if (account == NULL ||
        snapshot->time_ns < account->charged_ns - MIN(account->charged_ns, SWEEP_EVERY_NS))
        return;
    if (snapshot->denied && !privilege_over_others())
        sink_add_notice(
            waits->context.sink, waits->by_pid,
            "Some waits lack stacks, which only their owner's parent or root may read; to "
            "enable: sudo drilltop");
    g_autoptr(WaitSite) site =
        has_site ? wait_sites_of_snapshot(waits->sites, snapshot)
        : snapshot->kernel_thread && snapshot->asleep && !snapshot->uninterruptible
            ? wait_sites_of_kernel_idle(waits->sites)
            : NULL;
    waits->timeslices += account_add_snapshot(account, snapshot, site);
    account->traced |= waits->tracing && snapshot->time_ns >= waits->mode_began_ns;
}

static void take_snapshots(uint64_t until_ns, void *user)
{
    Waits *waits = user;
    for (ThreadSnapshot *snapshot;
         (snapshot = thread_poller_take(waits->poller, until_ns)) != NULL;) {
        add_snapshot(waits, snapshot);
        thread_snapshot_free(snapshot);
    }
    if (thread_poller_take_overflow(waits->poller))
        sink_warn(waits->context.sink,
                  "Threads were polled faster than the results could be stored, so some waits lack "
                  "their stack or their exact time. Watch fewer threads, with -p or --cgroup.");
}

static void add_switch(Waits *waits, const RecordSource *source, const Record *record)
{
    Account *account;
    if (record->type == PERF_RECORD_SAMPLE) {
        int32_t tid = 0;
        if (source->woken_offset + sizeof tid <= record->sample.raw_bytes)
            memcpy(&tid, record->sample.raw + source->woken_offset, sizeof tid);
        if ((account = find_account(waits, tid)) != NULL)
            account_wake(account, record->time_ns);
        return;
    }
    const bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (!is_switch || (account = find_account(waits, record->tid)) == NULL)
        return;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        account_leave_cpu(account, record->time_ns,
                          (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0);
    else
        account_enter_cpu(account, record->time_ns, record->cpu);
}

static void add_switch_stack(Waits *waits, const Record *record)
{
    if (record->type != PERF_RECORD_SAMPLE || record->pid <= 0 ||
        tasks_find(waits->tasks, record) == NULL)
        return;
    Account *account = open_account(waits, record->pid, record->tid, record->time_ns, false);
    if (account == NULL)
        return;
    account->cpu = record->cpu;
    account_expect_switch(account, wait_sites_of_switch(waits->sites, record));
}

static void follow(Waits *waits, const RecordSource *source, const Record *record)
{
    const bool unwound = record->type == PERF_RECORD_SAMPLE && waits->pipeline->has_sampled;
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        close_account(waits, record->tid, record->time_ns);
    /* The side band covers every cgroup. */
    if (record->type == PERF_RECORD_FORK &&
        (!waits->by_cgroup || find_account(waits, record->parent.tid) != NULL)) {
        open_account(waits, record->pid, record->tid, record->time_ns, true);
        waits->timeslices++;
    } else if (unwound && source->profile == 0) {
        Account *account = open_account(waits, record->pid, record->tid, record->time_ns, false);
        if (account != NULL && !waits->tracing)
            account_saw_running(account,
                                wait_sites_of_stack(waits->sites, &waits->pipeline->sampled));
    }
}

static bool is_trace(const RecordSource *source)
{
    return source->profile == SOURCE_SWITCHES || source->profile == SOURCE_SWITCH_STACKS;
}

static void on_record(const RecordSource *source, const Record *record, void *user)
{
    Waits *waits = user;
    if (!is_trace(source))
        follow(waits, source, record);
    else if (!waits->tracing || record->time_ns < waits->mode_began_ns)
        return;
    else if (source->profile == SOURCE_SWITCHES)
        add_switch(waits, source, record);
    else
        add_switch_stack(waits, record);
}

static void begin_polling(Waits *waits, uint64_t time_ns)
{
    const bool was_short = time_ns < waits->mode_began_ns + SHORT_TRACE_NS;
    waits->calm_wanted_ns =
        CLAMP(was_short ? 2 * waits->calm_wanted_ns : 0, SHORTEST_CALM_NS, LONGEST_CALM_NS);
    waits->tracing = false;
    waits->mode_began_ns = waits->calm_since_ns = time_ns;
    thread_poller_set_polling(waits->poller, true);
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->accounts);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        Account *account = value;
        account_end_trace(account, time_ns);
        thread_poller_add(waits->poller, account->buffer.task.pid, account->buffer.task.tid);
    }
    sampler_end_trace(waits->sampler);
}

static void on_gap(const RecordSource *source, const Gap *gap, void *user)
{
    Waits *waits = user;
    if (source->profile == SOURCE_SWITCHES && waits->tracing &&
        (gap->lost == 0 || gap->range.from_ns >= waits->mode_began_ns)) {
        sink_inform(
            waits->context.sink,
            "In storms of context switches, waits are polled rather than traced: sums hold, and "
            "stacks are thinned");
        begin_polling(waits, MAX(gap->range.from_ns, waits->mode_began_ns));
    }
}

static void resume_tracing(Waits *waits)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(int32_t));
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->accounts);
    for (void *value; waits->by_pid && g_hash_table_iter_next(&each, NULL, &value);) {
        const int32_t pid = ((const Account *)value)->buffer.task.pid;
        if (g_hash_table_add(listed, GINT_TO_POINTER(pid)))
            g_array_append_val(pids, pid);
    }
    waits->tracing =
        sampler_begin_trace(waits->sampler, (const void *)pids->data, pids->len, false);
    waits->calm_since_ns = clock_now_ns();
    if (!waits->tracing)
        return;
    waits->mode_began_ns = waits->calm_since_ns;
    thread_poller_set_polling(waits->poller, false);
}

static void sweep(Waits *waits, uint64_t time_ns)
{
    const bool prune = time_ns >= waits->pruned_ns + WAIT_LONGEST_DELAY_NS;
    uint64_t complete_ns = time_ns - MIN(time_ns, DISCOVERY_NS);
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->accounts);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        Account *account = value;
        const Task *task = &account->buffer.task;
        /* Its EXIT record may have been lost. */
        if (prune && tasks_find_alive(waits->tasks, task->pid, task->tid, time_ns) == NULL) {
            account_close(account, account->charged_ns);
            g_hash_table_iter_remove(&each);
            continue;
        }
        if (account->traced && account->state == THREAD_ASLEEP && account->site_is_guess &&
            account->slept_at_ns >= waits->swept_ns)
            thread_poller_add(waits->poller, task->pid, task->tid);
        account_advance(account, time_ns);
        /* In a trace, a thread of unknown state has nothing to write before its next switch. */
        if (!waits->tracing || account->state != THREAD_UNKNOWN)
            complete_ns = MIN(complete_ns, account_written_until_ns(account));
    }
    waits->complete_ns = MAX(waits->complete_ns, complete_ns);
    waits->pruned_ns = prune ? time_ns : waits->pruned_ns;
}

static void resume_tracing_if_calm(Waits *waits, uint64_t time_ns)
{
    if (waits->timeslices * NS_PER_S / (time_ns - waits->swept_ns) > CALM_SWITCHES_HZ)
        waits->calm_since_ns = time_ns;
    waits->timeslices = 0;
    if (waits->may_trace && !waits->tracing &&
        time_ns >= waits->calm_since_ns + waits->calm_wanted_ns)
        resume_tracing(waits);
}

static void on_advance(uint64_t time_ns, void *user)
{
    Waits *waits = user;
    take_snapshots(time_ns, waits);
    if (time_ns >= waits->swept_ns + SWEEP_EVERY_NS) {
        sweep(waits, time_ns);
        resume_tracing_if_calm(waits, time_ns);
        waits->swept_ns = time_ns;
    }
    sink_advance(waits->context.sink, waits->complete_ns);
}

static ThreadPoller *start_thread_poller(const ProfilerOptions *options)
{
    g_autofree char *path = options->cgroup != NULL ? cgroup_find_path(options->cgroup) : NULL;
    return thread_poller_start(&(ThreadPollerOptions){
        .everyone = options->pid_count == 0,
        .cgroup = path != NULL ? path : options->cgroup,
        .stack_bytes = options->stack_bytes,
    });
}

static const Profile BLOCKED = {
    "blocked", .title = "Blocked", .description = "time asleep",
    .labels = {{REASON_LABEL, LABEL_STRING, LABEL_FEW_VALUES, "disk or other"},
               {IDLE_LABEL, LABEL_STRING, LABEL_FEW_VALUES, "waiting for work: pool or thread"}},
    .parts = {{"blocked.disk", "asleep for storage", REASON_LABEL, REASON_DISK},
              {"blocked.sleep", "asleep for anything else: locks, pipes, timers", REASON_LABEL,
               REASON_DISK, .negated = true},
              {"blocked.all", "with the threads that merely idle", .with_idle = true}}};

static const Profile QUEUED = {"queued", .title = "Queued",
                               .description = "time runnable, but waiting for a CPU",
                               .traits = PROFILE_WAITS_FOR_CPU};

static uint32_t add_profile(const Waits *waits, Profile profile)
{
    profile.source = waits->may_trace ? "context-switches" : "schedstat";
    profile.unit = UNIT_NANOSECONDS;
    return sink_add_profile(waits->context.sink, &profile);
}

Waits *waits_start(const ProfilerOptions *options, Sampler *sampler, Pipeline *pipeline,
                   Dispatch *dispatch, Writer *writer)
{
    Waits *waits = g_new(Waits, 1);
    *waits = (Waits){
        .context = {sink_new(writer, options->namer, FRAMES_ANYWHERE),
                    .marks_idle = options->pid_count == 0},
        .sampler = sampler,
        .pipeline = pipeline,
        .tasks = pipeline->tasks,
        .sites = wait_sites_new(pipeline),
        .poller = start_thread_poller(options),
        .accounts = g_hash_table_new(NULL, NULL),
        .by_pid = options->pid_count > 0,
        .launched = options->from_exec,
        .by_cgroup = options->cgroup != NULL,
        .own_pid = getpid(),
    };
    waits->tracing = waits->may_trace =
        sampler_begin_trace(sampler, options->pids, options->pid_count, options->from_exec);
    waits->mode_began_ns = waits->swept_ns = waits->pruned_ns = clock_now_ns();
    waits->context.blocked_id = add_profile(waits, BLOCKED);
    waits->context.queued_id = add_profile(waits, QUEUED);
    if (access("/proc/self/schedstat", R_OK) != 0)
        sink_warn(
            waits->context.sink,
            "This kernel lacks CONFIG_SCHED_INFO, so waits that cannot be traced are missing");
    else if (!waits->may_trace && cgroup_needs_task_events(options->cgroup))
        sink_inform(
            waits->context.sink,
            "Waits are polled, which misses brief threads; perf cannot trace a cgroup of this "
            "hierarchy");
    else if (!waits->may_trace)
        sink_inform(waits->context.sink, SAMPLER_WAITS_POLLED);

    thread_poller_set_polling(waits->poller, !waits->tracing);
    for (size_t i = 0; i < options->pid_count && !(options->from_exec && waits->tracing); i++) {
        g_autoptr(GArray) tids = procfs_threads("/proc", options->pids[i]);
        for (guint j = 0; j < tids->len; j++)
            thread_poller_add(waits->poller, options->pids[i], g_array_index(tids, int32_t, j));
    }
    const uint32_t kinds =
        RECORDS_SAMPLES | RECORDS_SIDE_BAND | RECORDS_SWITCHES | RECORDS_SWITCH_STACKS;
    dispatch_subscribe(dispatch,
                       &(Subscriber){kinds, take_snapshots, on_record, on_gap, on_advance, waits});
    return waits;
}

void waits_stop(Waits *waits, uint64_t end_ns)
{
    /* Before any account is closed, so that the last threads of an idle pool still count as one. */
    sweep(waits, end_ns);
    thread_poller_stop(waits->poller);
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->accounts);
    for (void *account; g_hash_table_iter_next(&each, NULL, &account);)
        account_close(account, end_ns);
    g_hash_table_unref(waits->accounts);
    wait_sites_free(waits->sites);
    sink_free(waits->context.sink);
    g_free(waits);
}

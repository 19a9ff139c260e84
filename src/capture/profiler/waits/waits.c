#include "waits.h"

#include <string.h>
#include <unistd.h>

#include "../procfs.h"
#include "account.h"
#include "drilltop/base/privilege.h"
#include "drilltop/sampler/cgroup.h"
#include "prober.h"

#define SWEEP_EVERY_NS (250 * NS_PER_MS)
/* Tracing is tried again after a calm spell, which doubles each time that the last try was short.
 */
#define CALM_TURNS_HZ 500
#define SHORTEST_CALM_NS NS_PER_S
#define LONGEST_CALM_NS (64 * NS_PER_S)
#define SHORT_TRACE_NS (10 * NS_PER_S)

struct Waits {
    Books books;
    Sampler *sampler;
    Writer *writer;
    Tasks *tasks;
    WaitSites *sites;
    Prober *prober;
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
    uint64_t turns; /* seen by polling since the last sweep */
    uint64_t calm_since_ns;
    uint64_t calm_wanted_ns;
};

static void notify(const Waits *waits, const char *text, bool warning)
{
    writer_add_notice(waits->writer, &(Notice){text, warning});
}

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
        ledger_set_task(&account->ledger, task);
        return account;
    }
    account = account_new(&waits->books, task,
                          newborn ? time_ns : MAX(waits->mode_began_ns, task->start_ns), newborn);
    account->traced = newborn && waits->tracing;
    /* A command that we launch has hardly run before its exec. */
    account->has_totals |= waits->launched && g_hash_table_size(waits->accounts) == 0;
    g_hash_table_insert(waits->accounts, GINT_TO_POINTER(tid), account);
    if (!waits->tracing)
        prober_add(waits->prober, pid, tid);
    return account;
}

static void add_sighting(Waits *waits, const Sighting *sighting)
{
    const bool has_site = sighting->has_stack || sighting->denied;
    /* Loading every sleeper on the machine into the task table would cost more than it shows. */
    if (!has_site && sighting->asleep && find_account(waits, sighting->tid) == NULL &&
        !waits->by_pid)
        return;
    Account *account = open_account(waits, sighting->pid, sighting->tid, sighting->time_ns, false);
    if (account == NULL ||
        sighting->time_ns < account->booked_ns - MIN(account->booked_ns, SWEEP_EVERY_NS))
        return;
    if (sighting->denied && !privilege_over_others())
        notify(waits,
               "Some waits lack stacks, which only their owner's parent or root may read; to "
               "enable: sudo drilltop",
               waits->by_pid);
    g_autoptr(WaitSite) site =
        has_site ? wait_sites_of_sighting(waits->sites, sighting)
        : sighting->kernel_thread && sighting->asleep && !sighting->uninterruptible
            ? wait_sites_of_kernel_idle(waits->sites)
            : NULL;
    waits->turns += account_add_sighting(account, sighting, site);
    account->traced |= waits->tracing && sighting->time_ns >= waits->mode_began_ns;
}

static void take_sightings(Waits *waits, uint64_t until_ns)
{
    for (Sighting *sighting; (sighting = prober_take(waits->prober, until_ns)) != NULL;) {
        add_sighting(waits, sighting);
        sighting_free(sighting);
    }
    if (prober_take_overflow(waits->prober))
        notify(waits,
               "Threads were polled faster than the results could be stored, so some waits lack "
               "their stack or their exact time. Watch fewer threads, with -p or --cgroup.",
               true);
}

static void add_switch(Waits *waits, const Source *source, const Record *record)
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

static void follow(Waits *waits, const Source *source, const Record *record, const Unwound *unwound)
{
    if (source->profile == SOURCE_DATA_MAPPINGS)
        return;
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        close_account(waits, record->tid, record->time_ns);
    /* The side band covers every cgroup. */
    if (record->type == PERF_RECORD_FORK &&
        (!waits->by_cgroup || find_account(waits, record->parent.tid) != NULL)) {
        open_account(waits, record->pid, record->tid, record->time_ns, true);
        waits->turns++;
    } else if (unwound != NULL && source->profile == 0) {
        Account *account = open_account(waits, record->pid, record->tid, record->time_ns, false);
        if (account != NULL && !waits->tracing)
            account_saw_running(account, wait_sites_of_stack(waits->sites, unwound));
    }
}

static bool is_trace(const Source *source)
{
    return source->profile == SOURCE_SWITCHES || source->profile == SOURCE_SWITCH_STACKS;
}

void waits_add_record(Waits *waits, const Source *source, const Record *record)
{
    take_sightings(waits, record->time_ns);
    if (!is_trace(source))
        follow(waits, source, record, pipeline_add_record(waits->books.pipeline, source, record));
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
    prober_set_polling(waits->prober, true);
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->accounts);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        Account *account = value;
        account_end_trace(account, time_ns);
        prober_add(waits->prober, account->ledger.task.pid, account->ledger.task.tid);
    }
    sampler_end_trace(waits->sampler);
}

void waits_add_gap(Waits *waits, const Source *source, const Gap *gap)
{
    if (!is_trace(source)) {
        pipeline_add_gap(waits->books.pipeline, source, gap);
    } else if (source->profile == SOURCE_SWITCHES && waits->tracing &&
               (gap->lost == 0 || gap->range.from_ns >= waits->mode_began_ns)) {
        notify(waits,
               "In storms of context switches, waits are polled rather than traced: sums hold, and "
               "stacks are thinned",
               false);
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
        const int32_t pid = ((const Account *)value)->ledger.task.pid;
        if (g_hash_table_add(listed, GINT_TO_POINTER(pid)))
            g_array_append_val(pids, pid);
    }
    waits->tracing =
        sampler_begin_trace(waits->sampler, (const void *)pids->data, pids->len, false);
    waits->calm_since_ns = clock_now_ns();
    if (!waits->tracing)
        return;
    waits->mode_began_ns = waits->calm_since_ns;
    prober_set_polling(waits->prober, false);
}

static void sweep(Waits *waits, uint64_t time_ns)
{
    const bool prune = time_ns >= waits->pruned_ns + LEDGER_LONGEST_NS;
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->accounts);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        Account *account = value;
        const Task *task = &account->ledger.task;
        /* Its EXIT record may have been lost. */
        if (prune && tasks_find_alive(waits->tasks, task->pid, task->tid, time_ns) == NULL) {
            account_close(account, account->booked_ns);
            g_hash_table_iter_remove(&each);
            continue;
        }
        if (account->traced && account->state == THREAD_ASLEEP && account->site_is_guess &&
            account->slept_at_ns >= waits->swept_ns)
            prober_add(waits->prober, task->pid, task->tid);
        account_advance(account, time_ns);
    }
    waits->pruned_ns = prune ? time_ns : waits->pruned_ns;
}

void waits_advance(Waits *waits, uint64_t time_ns)
{
    take_sightings(waits, time_ns);
    if (time_ns < waits->swept_ns + SWEEP_EVERY_NS)
        return;
    sweep(waits, time_ns);
    if (waits->turns * NS_PER_S / (time_ns - waits->swept_ns) > CALM_TURNS_HZ)
        waits->calm_since_ns = time_ns;
    waits->turns = 0;
    waits->swept_ns = time_ns;
    if (waits->may_trace && !waits->tracing &&
        time_ns >= waits->calm_since_ns + waits->calm_wanted_ns)
        resume_tracing(waits);
}

static Prober *start_prober(const ProfilerOptions *options)
{
    g_autofree char *path = options->cgroup != NULL ? cgroup_find_path(options->cgroup) : NULL;
    return prober_start(&(ProberOptions){
        .everyone = options->pid_count == 0,
        .cgroup = path != NULL ? path : options->cgroup,
        .stack_bytes = options->stack_bytes,
    });
}

static uint32_t add_profile(const Waits *waits, const char *name)
{
    const Profile profile = {.name = name,
                             .source = waits->may_trace ? "context-switches" : "schedstat",
                             .unit = UNIT_NANOSECONDS};
    return writer_add_profile(waits->writer, &profile);
}

Waits *waits_start(const ProfilerOptions *options, Sampler *sampler, Pipeline *pipeline,
                   Writer *writer)
{
    Waits *waits = g_new(Waits, 1);
    *waits = (Waits){
        .books = {.pipeline = pipeline, .marks_idle = options->pid_count == 0},
        .sampler = sampler,
        .writer = writer,
        .tasks = pipeline_tasks(pipeline),
        .sites = wait_sites_new(pipeline),
        .prober = start_prober(options),
        .accounts = g_hash_table_new(NULL, NULL),
        .by_pid = options->pid_count > 0,
        .launched = options->from_exec,
        .by_cgroup = options->cgroup != NULL,
        .own_pid = getpid(),
    };
    waits->tracing = waits->may_trace =
        sampler_begin_trace(sampler, options->pids, options->pid_count, options->from_exec);
    waits->mode_began_ns = waits->swept_ns = waits->pruned_ns = clock_now_ns();
    waits->books.blocked_id = add_profile(waits, "blocked");
    waits->books.queued_id = add_profile(waits, "queued");
    if (access("/proc/self/schedstat", R_OK) != 0)
        notify(waits,
               "This kernel lacks CONFIG_SCHED_INFO, so waits that cannot be traced are missing",
               true);
    else if (!waits->may_trace && cgroup_needs_task_events(options->cgroup))
        notify(waits,
               "Waits are polled, which misses brief threads; perf cannot trace a cgroup of this "
               "hierarchy",
               false);
    else if (!waits->may_trace)
        notify(waits, SAMPLER_WAITS_POLLED, false);

    prober_set_polling(waits->prober, !waits->tracing);
    for (size_t i = 0; i < options->pid_count && !(options->from_exec && waits->tracing); i++) {
        g_autoptr(GArray) tids = procfs_threads("/proc", options->pids[i]);
        for (guint j = 0; j < tids->len; j++)
            prober_add(waits->prober, options->pids[i], g_array_index(tids, int32_t, j));
    }
    return waits;
}

void waits_stop(Waits *waits, uint64_t end_ns)
{
    /* First for all, so that a pool is still a pool when the last of it is closed. */
    sweep(waits, end_ns);
    prober_stop(waits->prober);
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->accounts);
    for (void *account; g_hash_table_iter_next(&each, NULL, &account);)
        account_close(account, end_ns);
    g_hash_table_unref(waits->accounts);
    wait_sites_free(waits->sites);
    g_free(waits);
}

#include "account.h"

/* A thread is busy for a while after its birth, a disk wait, or a second with this much work. */
#define BUSY_FOR_NS (10 * NS_PER_S)
#define BUSY_WORK_NS (10 * NS_PER_MS)
/* So many threads asleep in one place for so long are a pool. */
#define POOL_SLEEPERS 12
#define POOL_SLEEP_NS (200 * NS_PER_MS)
/*
 * With this many timeslices between two snapshots, a thread must sleep even if none saw it asleep.
 */
#define MANY_TIMESLICES 16
/* Time stolen by a hypervisor is in neither total. This keeps it from piling up as sleep. */
#define MOST_SLEEP_IN_GAPS 4

static void note_work(Account *account, uint64_t time_ns, uint64_t work_ns)
{
    if (time_ns > account->work_began_ns + NS_PER_S) {
        account->work_began_ns = time_ns;
        account->work_ns = 0;
    }
    account->work_ns += work_ns;
    if (account->work_ns >= BUSY_WORK_NS)
        account->busy_until_ns = time_ns + BUSY_FOR_NS;
}

static uint32_t flags_of_sleep(Account *account, const WaitSite *site, TimeRange range)
{
    const WaitCause cause = site != NULL ? site->cause : CAUSE_OTHER;
    if (cause == CAUSE_DISK) {
        account->busy_until_ns = range.to_ns + BUSY_FOR_NS;
        return WAIT_FOR_DISK;
    }
    if (site != NULL && cause == CAUSE_OTHER && site->unwound.depth > 0 &&
        site->sleepers >= POOL_SLEEPERS && range.to_ns >= account->slept_at_ns + POOL_SLEEP_NS)
        account->in_idle_pool = true;
    if (account->in_idle_pool)
        return WAIT_IDLE_POOL;
    return account->context->marks_idle && range.from_ns >= account->busy_until_ns
               ? WAIT_IDLE_THREAD
               : 0;
}

static void charge_sleep(Account *account, TimeRange range, uint64_t weight_ns, bool estimated)
{
    WaitSite *site = account->site;
    if (weight_ns == 0 || (site != NULL && site->cause == CAUSE_KERNEL_IDLE))
        return;
    const uint32_t flags = flags_of_sleep(account, site, range);
    if (site == NULL && flags != 0)
        return;
    wait_buffer_add(&account->buffer, &(WaitEntry){site, account->context->blocked_id,
                                                   flags | (estimated ? WAIT_ESTIMATED : 0),
                                                   account->cpu, range, weight_ns});
}

static void charge_queued(Account *account, WaitSite *site, TimeRange range, uint64_t weight_ns,
                          bool estimated)
{
    wait_buffer_add(&account->buffer,
                    &(WaitEntry){site, account->context->queued_id, estimated ? WAIT_ESTIMATED : 0,
                                 account->cpu, range, weight_ns});
}

static void charge_state(Account *account, uint64_t time_ns)
{
    const TimeRange range = {account->charged_ns, time_ns};
    const uint64_t length_ns = range_length_ns(range);
    const bool estimated = account->site_is_guess || !account->traced;
    if (account->state == THREAD_ASLEEP)
        charge_sleep(account, range, length_ns, estimated);
    else if (account->state == THREAD_QUEUED)
        charge_queued(account, account->site, range, length_ns, estimated);
    else if (account->state == THREAD_RUNNING && account->traced)
        note_work(account, time_ns, length_ns);
    /* Kept current, so that the first snapshot after a trace covers only the time since then. */
    account->totals.run_ns += account->state == THREAD_RUNNING ? length_ns : 0;
    account->totals.queued_ns += account->state == THREAD_QUEUED ? length_ns : 0;
    account->charged_ns = MAX(account->charged_ns, time_ns);
}

/* A NULL site keeps the last. */
static void set_state(Account *account, ThreadState state, WaitSite *site)
{
    if (account->state == THREAD_ASLEEP && account->site != NULL)
        account->site->sleepers--;
    if (site != NULL) {
        wait_site_ref(site);
        wait_site_unref(account->site);
        account->site = site;
        wait_buffer_assign_site(&account->buffer, account->context->queued_id, site);
        if (state == THREAD_ASLEEP)
            wait_buffer_assign_site(&account->buffer, account->context->blocked_id, site);
    }
    account->state = state;
    if (state == THREAD_ASLEEP && account->site != NULL)
        account->site->sleepers++;
}

static void begin_sleep(Account *account, uint64_t time_ns)
{
    account->slept_at_ns = time_ns;
    account->in_idle_pool = false;
}

static void trace_to(Account *account, uint64_t time_ns, ThreadState state, WaitSite *site)
{
    charge_state(account, time_ns);
    set_state(account, state, site);
    account->traced = true;
    account->totals_polled = false;
}

Account *account_new(const WaitContext *context, const Task *task, uint64_t time_ns, bool newborn)
{
    Account *account = g_new(Account, 1);
    *account = (Account){
        .context = context,
        .buffer.sink = context->sink,
        .charged_ns = time_ns,
        .slept_at_ns = time_ns,
        .cpu = SAMPLE_NO_CPU,
        .state = newborn ? THREAD_QUEUED : THREAD_UNKNOWN,
        .busy_until_ns = newborn ? time_ns + BUSY_FOR_NS : 0,
        .has_totals = newborn,
    };
    wait_buffer_set_task(&account->buffer, task);
    return account;
}

void account_close(Account *account, uint64_t end_ns)
{
    if (account->traced || account->state == THREAD_ASLEEP)
        charge_state(account, end_ns);
    set_state(account, THREAD_UNKNOWN, NULL);
    wait_buffer_close(&account->buffer);
    wait_site_unref(account->site);
    wait_site_unref(account->next_site);
    wait_site_unref(account->running_site);
    g_free(account);
}

void account_expect_switch(Account *account, WaitSite *site)
{
    wait_site_unref(account->next_site);
    account->next_site = site;
}

void account_leave_cpu(Account *account, uint64_t time_ns, bool preempted)
{
    g_autoptr(WaitSite) site = g_steal_pointer(&account->next_site);
    /* A thread with two sets of perf events reports each switch twice. */
    if (account->traced && account->state == THREAD_ASLEEP && site == account->site)
        return;
    trace_to(account, time_ns, preempted ? THREAD_QUEUED : THREAD_ASLEEP, site);
    account->site_is_guess = site == NULL;
    begin_sleep(account, time_ns);
}

void account_wake(Account *account, uint64_t time_ns)
{
    if (account->state == THREAD_ASLEEP)
        trace_to(account, time_ns, THREAD_QUEUED, NULL);
}

void account_enter_cpu(Account *account, uint64_t time_ns, uint32_t cpu)
{
    if (account->state != THREAD_ASLEEP)
        account->cpu = cpu;
    trace_to(account, time_ns, THREAD_RUNNING, NULL);
    account->totals.timeslices++;
    account->cpu = cpu;
}

void account_end_trace(Account *account, uint64_t time_ns)
{
    if (!account->traced)
        return;
    charge_state(account, time_ns);
    account->traced = false;
}

/* The gap between two snapshots, begun earlier if it is too short to hold `weight_ns`. */
static TimeRange room_for(TimeRange gap, uint64_t weight_ns)
{
    return (TimeRange){MIN(gap.from_ns, gap.to_ns - MIN(weight_ns, gap.to_ns)), gap.to_ns};
}

/* How long the thread slept in this gap, and in earlier gaps where it was not seen asleep. */
static uint64_t take_sleep(Account *account, TimeRange gap, SchedTotals spent, bool asleep)
{
    const int64_t gap_ns = (int64_t)range_length_ns(gap);
    account->uncharged_ns += gap_ns - (int64_t)(spent.run_ns + spent.queued_ns);
    if (!asleep && account->state != THREAD_ASLEEP && spent.timeslices < MANY_TIMESLICES)
        return 0;
    const int64_t slept_ns = CLAMP(account->uncharged_ns, 0, MOST_SLEEP_IN_GAPS * gap_ns);
    account->uncharged_ns = MIN(account->uncharged_ns, 0);
    return (uint64_t)slept_ns;
}

static uint64_t rise(uint64_t before, uint64_t after, uint64_t most)
{
    return after > before ? MIN(after - before, most) : 0;
}

/* Totals summed from a trace drift from the scheduler's, so their rise is capped at the gap. */
static SchedTotals spent_since(const Account *account, SchedTotals now, TimeRange gap)
{
    if (!account->has_totals)
        return (SchedTotals){0};
    const SchedTotals *last = &account->totals;
    const uint64_t most_ns = account->totals_polled ? UINT64_MAX : range_length_ns(gap);
    return (SchedTotals){rise(last->run_ns, now.run_ns, most_ns),
                         rise(last->queued_ns, now.queued_ns, most_ns),
                         rise(last->timeslices, now.timeslices, UINT64_MAX)};
}

/* It is unknown when the thread went from one sleep to the next, so each gets half. */
static void share_sleep(Account *account, TimeRange gap, uint64_t slept_ns,
                        const ThreadSnapshot *snapshot, WaitSite *site, bool has_run)
{
    const bool was_asleep = account->state == THREAD_ASLEEP;
    const uint64_t old_ns = !was_asleep ? 0 : snapshot->asleep && has_run ? slept_ns / 2 : slept_ns;
    const TimeRange range = room_for(gap, slept_ns);
    const uint64_t turn_ns = old_ns == 0          ? range.from_ns
                             : old_ns == slept_ns ? range.to_ns
                                                  : range.from_ns + range_length_ns(range) / 2;
    charge_sleep(account, (TimeRange){range.from_ns, turn_ns}, old_ns, has_run);
    if (has_run)
        begin_sleep(account, turn_ns);
    set_state(account, snapshot->asleep ? THREAD_ASLEEP : THREAD_RUNNING, site);
    charge_sleep(account, (TimeRange){turn_ns, range.to_ns}, slept_ns - old_ns, has_run);
}

uint64_t account_add_snapshot(Account *account, const ThreadSnapshot *snapshot, WaitSite *site)
{
    if (account->traced) {
        if (account->state == THREAD_ASLEEP && account->site_is_guess && site != NULL &&
            account->slept_at_ns <= snapshot->time_ns) {
            set_state(account, THREAD_ASLEEP, site);
            account->site_is_guess = false;
        }
        return 0;
    }
    const TimeRange gap = {MIN(account->charged_ns, snapshot->time_ns), snapshot->time_ns};
    const SchedTotals spent = spent_since(account, snapshot->totals, gap);
    const bool rests =
        snapshot->asleep || account->state == THREAD_ASLEEP || spent.timeslices >= MANY_TIMESLICES;
    const uint64_t slept_ns = account->has_totals
                                  ? take_sleep(account, gap, spent, snapshot->asleep)
                              : rests ? range_length_ns(gap)
                                      : 0;
    account->cpu = snapshot->cpu;
    note_work(account, gap.to_ns, spent.run_ns * NS_PER_S / MAX(range_length_ns(gap), NS_PER_S));
    share_sleep(account, gap, slept_ns, snapshot, site, spent.timeslices > 0);
    WaitSite *queued_in = account->running_site == NULL || (rests && account->site != NULL)
                              ? account->site
                              : account->running_site;
    charge_queued(account, queued_in, room_for(gap, spent.queued_ns), spent.queued_ns, true);
    account->site_is_guess = false;
    account->charged_ns = gap.to_ns;
    account->totals = snapshot->totals;
    account->has_totals = true;
    account->totals_polled = true;
    return spent.timeslices;
}

void account_saw_running(Account *account, WaitSite *site)
{
    wait_site_unref(account->running_site);
    account->running_site = site;
    wait_buffer_assign_site(&account->buffer, account->context->queued_id, site);
}

void account_advance(Account *account, uint64_t time_ns)
{
    if (account->traced)
        charge_state(account, time_ns);
    wait_buffer_flush(&account->buffer, time_ns);
}

uint64_t account_written_until_ns(const Account *account)
{
    uint64_t until_ns = account->charged_ns;
    for (uint32_t i = 0; i < account->buffer.count; i++)
        until_ns = MIN(until_ns, account->buffer.entries[i].range.from_ns);
    return until_ns;
}

#include "sweeper.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "drilltop/base/lock.h"
#include "populace.h"

#define MIN_PERIOD_NS (100 * NS_PER_MS)
#define MAX_PERIOD_NS (2 * NS_PER_S)
/* Just after the counters' poll, so that the sweep is not in their run queue. */
#define PHASE_NS (10 * NS_PER_MS)
/* Sweeps take at most one part in this many of a CPU, until they are MAX_PERIOD_NS apart. */
#define COST_RATIO 100
/* Exit records carry no time, so they are read as they come, but no oftener than this. */
#define EXIT_BATCH_MS 50
#define ROLL_CALL_NS (120 * NS_PER_S)
#define MIN_ROLL_CALL_NS (10 * NS_PER_S)
#define STUCK_US (3 * G_TIME_SPAN_SECOND)

struct Sweeper {
    SweeperOptions options;
    int stop_fd;
    Exits *exits; /* NULL where the kernel will not tell */
    GThread *thread;
    GMutex lock;
    GCond finished;
    bool done;
    uint32_t collector; /* the writer's id for it */
    Writer *writer;     /* NULL once the thread is given up */
};

static void clear_sweeper(gpointer data)
{
    Sweeper *sweeper = data;
    g_clear_pointer(&sweeper->exits, exits_close);
    g_clear_pointer(&sweeper->options.membership, membership_unref);
    close(sweeper->stop_fd);
    registry_unref(sweeper->options.registry);
    g_mutex_clear(&sweeper->lock);
    g_cond_clear(&sweeper->finished);
}

static void write_usage(const Usage *usage, const Task *task, void *user)
{
    Sweeper *sweeper = user;
    LOCK_SCOPE(&sweeper->lock);
    if (sweeper->writer != NULL)
        writer_add_usage(sweeper->writer, usage, task);
}

static void warn(Sweeper *sweeper, const char *text)
{
    LOCK_SCOPE(&sweeper->lock);
    if (sweeper->writer != NULL)
        writer_add_notice(sweeper->writer, &(Notice){text, true});
}

static void report_progress(Sweeper *sweeper, uint64_t time_ns)
{
    LOCK_SCOPE(&sweeper->lock);
    if (sweeper->writer != NULL)
        writer_report_progress(sweeper->writer, sweeper->collector, time_ns);
}

/* How far the writer has come. */
typedef struct {
    uint32_t segment;
    uint32_t fresh_starts;
} Progress;

static Progress read_progress(Sweeper *sweeper)
{
    LOCK_SCOPE(&sweeper->lock);
    Writer *writer = sweeper->writer;
    return writer != NULL ? (Progress){writer_segment(writer), writer_fresh_starts(writer)}
                          : (Progress){0};
}

static uint64_t next_sweep_ns(const SweeperOptions *options, uint64_t cost_ns)
{
    const uint64_t period_ns = CLAMP(options->interval_ns, MIN_PERIOD_NS, MAX_PERIOD_NS);
    const uint64_t rest_ns = MIN(cost_ns * COST_RATIO, MAX_PERIOD_NS);
    const uint64_t earliest_ns =
        clock_now_ns() + MAX(rest_ns, period_ns) - period_ns * 3 / 4 - options->start_ns;
    return options->start_ns + (earliest_ns / period_ns + 1) * period_ns + PHASE_NS;
}

/* False when told to stop. */
static bool wait_until(Sweeper *sweeper, uint64_t wake_ns)
{
    struct pollfd fds[] = {{sweeper->stop_fd, POLLIN, 0},
                           {sweeper->exits != NULL ? exits_fd(sweeper->exits) : -1, POLLIN, 0}};
    for (bool resting = false;;) {
        const uint64_t left_ns = range_length_ns((TimeRange){clock_now_ns(), wake_ns});
        const int left_ms = (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS);
        poll(fds, resting ? 1 : 2, resting ? MIN(left_ms, EXIT_BATCH_MS) : left_ms);
        if (fds[0].revents != 0 || clock_now_ns() >= wake_ns)
            return fds[0].revents == 0;
        resting = !resting && fds[1].revents != 0;
        if (resting)
            exits_receive(sweeper->exits);
    }
}

static void sweep_until_stopped(Sweeper *sweeper, Populace *populace)
{
    Progress called = read_progress(sweeper);
    populace_sweep(populace, SWEEP_FIRST);
    uint64_t called_ns = clock_now_ns();
    uint64_t reread_ns = called_ns;
    uint64_t cost_ns = 0;
    while (wait_until(sweeper, next_sweep_ns(&sweeper->options, cost_ns))) {
        const uint64_t now_ns = clock_now_ns();
        const uint64_t cpu_ns = clock_thread_cpu_ns();
        const Progress now = read_progress(sweeper);
        SweepKind kind = SWEEP_CHANGES;
        /* A segment gets a roll call of its own, so that it can be read without those before. */
        if (now_ns - reread_ns >= ROLL_CALL_NS)
            kind = SWEEP_THOROUGH;
        else if (now.fresh_starts != called.fresh_starts ||
                 (now_ns - called_ns >= MIN_ROLL_CALL_NS && now.segment != called.segment))
            kind = SWEEP_ROLL_CALL;
        populace_sweep(populace, kind);
        report_progress(sweeper, populace_written_until_ns(populace));
        if (kind == SWEEP_CHANGES) {
            cost_ns = (cost_ns * 3 + clock_thread_cpu_ns() - cpu_ns) / 4;
        } else {
            called = (Progress){read_progress(sweeper).segment, now.fresh_starts};
            called_ns = now_ns;
            reread_ns = kind == SWEEP_THOROUGH ? now_ns : reread_ns;
        }
        if (sweeper->exits != NULL && exits_take_overflow(sweeper->exits))
            warn(sweeper, "Processes exited faster than their records could be read, so the "
                          "process table lacks some short-lived ones.");
        if (populace_lacks_commands(populace))
            warn(sweeper, "Too many reads of command lines are unanswered, so the process table "
                          "lacks some of them.");
    }
    populace_sweep(populace, SWEEP_LAST);
}

static bool proc_is_ours(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return self != NULL && g_ascii_strtoll(self, NULL, 10) == getpid();
}

static gpointer run(gpointer data)
{
    Sweeper *sweeper = data;
    if (proc_is_ours()) {
        Populace *populace = populace_new(&sweeper->options, sweeper->exits, write_usage, sweeper);
        sweep_until_stopped(sweeper, populace);
        populace_free(populace);
    } else {
        warn(sweeper, "There is no process table: /proc is not that of this PID namespace. Mount "
                      "it afresh, as unshare --mount-proc does.");
    }
    report_progress(sweeper, UINT64_MAX);
    g_mutex_lock(&sweeper->lock);
    sweeper->done = true;
    g_cond_signal(&sweeper->finished);
    g_mutex_unlock(&sweeper->lock);
    g_atomic_rc_box_release_full(sweeper, clear_sweeper);
    return NULL;
}

Sweeper *sweeper_new(const SweeperOptions *options)
{
    Sweeper *sweeper = g_atomic_rc_box_new0(Sweeper);
    sweeper->options = *options;
    registry_ref(options->registry);
    if (options->membership != NULL)
        membership_ref(options->membership);
    sweeper->stop_fd = eventfd(0, EFD_CLOEXEC);
    sweeper->exits = exits_open();
    g_mutex_init(&sweeper->lock);
    g_cond_init(&sweeper->finished);
    return sweeper;
}

void sweeper_start(Sweeper *sweeper, Writer *writer)
{
    if (sweeper->exits == NULL)
        writer_add_notice(
            writer,
            &(Notice){
                "The process table misses processes that live between two sweeps, and the last "
                "moments of others: exit records need root, outside any container, and Linux 5.19.",
                false});
    sweeper->writer = writer;
    sweeper->collector = writer_add_collector(writer);
    sweeper->thread = g_thread_new("sweeper", run, g_atomic_rc_box_acquire(sweeper));
}

static void stop_thread(Sweeper *sweeper)
{
    eventfd_write(sweeper->stop_fd, 1);
    const gint64 deadline_us = g_get_monotonic_time() + STUCK_US;
    g_mutex_lock(&sweeper->lock);
    while (!sweeper->done && g_cond_wait_until(&sweeper->finished, &sweeper->lock, deadline_us))
        continue;
    const bool done = sweeper->done;
    if (!done)
        writer_add_notice(sweeper->writer,
                          &(Notice){"The process table ends early: a read of /proc hung.", true});
    sweeper->writer = NULL;
    g_mutex_unlock(&sweeper->lock);
    if (done)
        g_thread_join(sweeper->thread);
    else
        g_thread_unref(sweeper->thread);
}

void sweeper_stop(Sweeper *sweeper)
{
    if (sweeper->thread != NULL)
        stop_thread(sweeper);
    g_atomic_rc_box_release_full(sweeper, clear_sweeper);
}

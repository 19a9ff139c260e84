#include "scan.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "drilltop/base/lock.h"
#include "process_list.h"

#define MIN_PERIOD_NS (100 * NS_PER_MS)
#define MAX_PERIOD_NS (2 * NS_PER_S)
/* Sweeps come just after the counters' poll, so that they do not count as load in it. */
#define PHASE_NS (10 * NS_PER_MS)
/* Sweeps take at most one part in this many of a CPU, until they are MAX_PERIOD_NS apart. */
#define COST_RATIO 100
/* Exit records carry no time, so they are read as they come, but no oftener than this. */
#define EXIT_BATCH_MS 50
#define KEYFRAME_NS (120 * NS_PER_S)
#define MIN_KEYFRAME_NS (10 * NS_PER_S)
#define STUCK_US (3 * G_TIME_SPAN_SECOND)

struct ProcessScan {
    ProcessScanOptions options;
    int stop_fd;
    Exits *exits; /* NULL where exit records are not available */
    GThread *thread;
    GMutex lock;
    GCond finished;
    bool done;
    uint32_t collector; /* the writer's id for it */
    Writer *writer;     /* NULL once the thread has been left behind */
};

static void clear_process_scan(gpointer data)
{
    ProcessScan *process_scan = data;
    g_clear_pointer(&process_scan->exits, exits_close);
    g_clear_pointer(&process_scan->options.membership, membership_unref);
    close(process_scan->stop_fd);
    registry_unref(process_scan->options.registry);
    g_mutex_clear(&process_scan->lock);
    g_cond_clear(&process_scan->finished);
}

static void write_usage(const Usage *usage, const Task *task, void *user)
{
    ProcessScan *process_scan = user;
    LOCK_SCOPE(&process_scan->lock);
    if (process_scan->writer != NULL)
        writer_add_usage(process_scan->writer, usage, task);
}

static void warn(ProcessScan *process_scan, const char *text)
{
    LOCK_SCOPE(&process_scan->lock);
    if (process_scan->writer != NULL)
        writer_add_notice(process_scan->writer, &(Notice){text, true});
}

static void report_progress(ProcessScan *process_scan, uint64_t time_ns)
{
    LOCK_SCOPE(&process_scan->lock);
    if (process_scan->writer != NULL)
        writer_report_progress(process_scan->writer, process_scan->collector, time_ns);
}

/* How far the writer has come. */
typedef struct {
    uint32_t segment;
    uint32_t fresh_starts;
} Progress;

static Progress read_progress(ProcessScan *process_scan)
{
    LOCK_SCOPE(&process_scan->lock);
    Writer *writer = process_scan->writer;
    return writer != NULL ? (Progress){writer_segment(writer), writer_fresh_starts(writer)}
                          : (Progress){0};
}

static uint64_t next_sweep_ns(const ProcessScanOptions *options, uint64_t cost_ns)
{
    const uint64_t period_ns = CLAMP(options->interval_ns, MIN_PERIOD_NS, MAX_PERIOD_NS);
    const uint64_t rest_ns = MIN(cost_ns * COST_RATIO, MAX_PERIOD_NS);
    const uint64_t earliest_ns =
        clock_now_ns() + MAX(rest_ns, period_ns) - period_ns * 3 / 4 - options->start_ns;
    return options->start_ns + (earliest_ns / period_ns + 1) * period_ns + PHASE_NS;
}

/* False when told to stop. */
static bool wait_until(ProcessScan *process_scan, uint64_t wake_ns)
{
    struct pollfd fds[] = {{process_scan->stop_fd, POLLIN, 0},
                           {process_scan->exits != NULL ? process_scan->exits->fd : -1, POLLIN, 0}};
    for (bool resting = false;;) {
        const uint64_t left_ns = range_length_ns((TimeRange){clock_now_ns(), wake_ns});
        const int left_ms = (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS);
        poll(fds, resting ? 1 : 2, resting ? MIN(left_ms, EXIT_BATCH_MS) : left_ms);
        if (fds[0].revents != 0 || clock_now_ns() >= wake_ns)
            return fds[0].revents == 0;
        resting = !resting && fds[1].revents != 0;
        if (resting)
            exits_receive(process_scan->exits);
    }
}

static void sweep_until_stopped(ProcessScan *process_scan, ProcessList *process_list)
{
    Progress called = read_progress(process_scan);
    process_list_sweep(process_list, SWEEP_FIRST);
    uint64_t called_ns = clock_now_ns();
    uint64_t reread_ns = called_ns;
    uint64_t cost_ns = 0;
    while (wait_until(process_scan, next_sweep_ns(&process_scan->options, cost_ns))) {
        const uint64_t now_ns = clock_now_ns();
        const uint64_t cpu_ns = clock_thread_cpu_ns();
        const Progress now = read_progress(process_scan);
        SweepKind kind = SWEEP_CHANGES;
        /* A segment gets a keyframe of its own, so that it can be read without those before. */
        if (now_ns - reread_ns >= KEYFRAME_NS)
            kind = SWEEP_THOROUGH;
        else if (now.fresh_starts != called.fresh_starts ||
                 (now_ns - called_ns >= MIN_KEYFRAME_NS && now.segment != called.segment))
            kind = SWEEP_KEYFRAME;
        process_list_sweep(process_list, kind);
        report_progress(process_scan, process_list_written_until_ns(process_list));
        if (kind == SWEEP_CHANGES) {
            cost_ns = (cost_ns * 3 + clock_thread_cpu_ns() - cpu_ns) / 4;
        } else {
            called = (Progress){read_progress(process_scan).segment, now.fresh_starts};
            called_ns = now_ns;
            reread_ns = kind == SWEEP_THOROUGH ? now_ns : reread_ns;
        }
        if (process_scan->exits != NULL && process_scan->exits->overflow)
            warn(process_scan, "Processes exited faster than their records could be read, so the "
                               "process table lacks some short-lived ones.");
        if (process_list_lacks_commands(process_list))
            warn(process_scan,
                 "Too many reads of command lines are unanswered, so the process table "
                 "lacks some of them.");
    }
    process_list_sweep(process_list, SWEEP_LAST);
}

static bool proc_is_ours(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return self != NULL && g_ascii_strtoll(self, NULL, 10) == getpid();
}

static gpointer run(gpointer data)
{
    ProcessScan *process_scan = data;
    if (proc_is_ours()) {
        ProcessList *process_list = process_list_new(&process_scan->options, process_scan->exits,
                                                     write_usage, process_scan);
        sweep_until_stopped(process_scan, process_list);
        process_list_free(process_list);
    } else {
        warn(process_scan,
             "There is no process table: /proc is not that of this PID namespace. Mount "
             "it afresh, as unshare --mount-proc does.");
    }
    report_progress(process_scan, UINT64_MAX);
    g_mutex_lock(&process_scan->lock);
    process_scan->done = true;
    g_cond_signal(&process_scan->finished);
    g_mutex_unlock(&process_scan->lock);
    g_atomic_rc_box_release_full(process_scan, clear_process_scan);
    return NULL;
}

ProcessScan *process_scan_new(const ProcessScanOptions *options)
{
    ProcessScan *process_scan = g_atomic_rc_box_new0(ProcessScan);
    process_scan->options = *options;
    registry_ref(options->registry);
    if (options->membership != NULL)
        membership_ref(options->membership);
    process_scan->stop_fd = eventfd(0, EFD_CLOEXEC);
    process_scan->exits = exits_open();
    g_mutex_init(&process_scan->lock);
    g_cond_init(&process_scan->finished);
    return process_scan;
}

void process_scan_start(ProcessScan *process_scan, Writer *writer)
{
    if (process_scan->exits == NULL)
        writer_add_notice(
            writer,
            &(Notice){
                "The process table misses processes that live between two sweeps, and the last "
                "moments of others: exit records need root, outside any container, and Linux 5.19.",
                false});
    process_scan->writer = writer;
    process_scan->collector = writer_add_collector(writer);
    process_scan->thread =
        g_thread_new("drilltop-scan", run, g_atomic_rc_box_acquire(process_scan));
}

static void stop_thread(ProcessScan *process_scan)
{
    eventfd_write(process_scan->stop_fd, 1);
    const gint64 deadline_us = g_get_monotonic_time() + STUCK_US;
    g_mutex_lock(&process_scan->lock);
    while (!process_scan->done &&
           g_cond_wait_until(&process_scan->finished, &process_scan->lock, deadline_us))
        continue;
    const bool done = process_scan->done;
    if (!done)
        writer_add_notice(process_scan->writer,
                          &(Notice){"The process table ends early: a read of /proc hung.", true});
    process_scan->writer = NULL;
    g_mutex_unlock(&process_scan->lock);
    if (done)
        g_thread_join(process_scan->thread);
    else
        g_thread_unref(process_scan->thread);
}

void process_scan_stop(ProcessScan *process_scan)
{
    if (process_scan->thread != NULL)
        stop_thread(process_scan);
    g_atomic_rc_box_release_full(process_scan, clear_process_scan);
}

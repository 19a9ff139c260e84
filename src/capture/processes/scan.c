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
    GAsyncQueue *finished; /* gets an item as the thread ends */
    GMutex lock;           /* for the writer */
    uint32_t collector;    /* the writer's id for it */
    Writer *writer;        /* NULL once the thread has been left behind */
};

static void clear_process_scan(gpointer data)
{
    ProcessScan *scan = data;
    g_clear_pointer(&scan->exits, exits_close);
    g_clear_pointer(&scan->options.membership, membership_unref);
    close(scan->stop_fd);
    registry_unref(scan->options.registry);
    g_mutex_clear(&scan->lock);
    g_async_queue_unref(scan->finished);
}

static void write_usage(const Usage *usage, const Task *task, void *user)
{
    ProcessScan *scan = user;
    LOCK_SCOPE(&scan->lock);
    if (scan->writer != NULL)
        writer_add_usage(scan->writer, usage, task);
}

static void warn(ProcessScan *scan, const char *text)
{
    LOCK_SCOPE(&scan->lock);
    if (scan->writer != NULL)
        writer_add_notice(scan->writer, &(Notice){text, true});
}

static void report_progress(ProcessScan *scan, uint64_t time_ns)
{
    LOCK_SCOPE(&scan->lock);
    if (scan->writer != NULL)
        writer_report_progress(scan->writer, scan->collector, time_ns);
}

/* How far the writer has come. */
typedef struct {
    uint32_t segment;
    uint32_t fresh_starts;
} WriterPosition;

static WriterPosition read_position(ProcessScan *scan)
{
    LOCK_SCOPE(&scan->lock);
    Writer *writer = scan->writer;
    return writer != NULL ? (WriterPosition){writer_segment(writer), writer_fresh_starts(writer)}
                          : (WriterPosition){0};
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
static bool wait_until(ProcessScan *scan, uint64_t wake_ns)
{
    struct pollfd fds[] = {{scan->stop_fd, POLLIN, 0},
                           {scan->exits != NULL ? scan->exits->fd : -1, POLLIN, 0}};
    for (bool resting = false;;) {
        const uint64_t left_ns = range_length_ns((TimeRange){clock_now_ns(), wake_ns});
        const int left_ms = (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS);
        poll(fds, resting ? 1 : 2, resting ? MIN(left_ms, EXIT_BATCH_MS) : left_ms);
        if (fds[0].revents != 0 || clock_now_ns() >= wake_ns)
            return fds[0].revents == 0;
        resting = !resting && fds[1].revents != 0;
        if (resting)
            exits_receive(scan->exits);
    }
}

static void sweep_until_stopped(ProcessScan *scan, ProcessList *list)
{
    WriterPosition keyframe = read_position(scan);
    process_list_sweep(list, SWEEP_FIRST);
    uint64_t keyframe_ns = clock_now_ns();
    uint64_t reread_ns = keyframe_ns;
    uint64_t cost_ns = 0;
    while (wait_until(scan, next_sweep_ns(&scan->options, cost_ns))) {
        const uint64_t now_ns = clock_now_ns();
        const uint64_t cpu_ns = clock_thread_cpu_ns();
        const WriterPosition now = read_position(scan);
        SweepKind kind = SWEEP_CHANGES;
        /* A segment gets a keyframe of its own, so that it can be read without those before. */
        if (now_ns - reread_ns >= KEYFRAME_NS)
            kind = SWEEP_THOROUGH;
        else if (now.fresh_starts != keyframe.fresh_starts ||
                 (now_ns - keyframe_ns >= MIN_KEYFRAME_NS && now.segment != keyframe.segment))
            kind = SWEEP_KEYFRAME;
        process_list_sweep(list, kind);
        report_progress(scan, process_list_written_until_ns(list));
        if (kind == SWEEP_CHANGES) {
            cost_ns = (cost_ns * 3 + clock_thread_cpu_ns() - cpu_ns) / 4;
        } else {
            keyframe = (WriterPosition){read_position(scan).segment, now.fresh_starts};
            keyframe_ns = now_ns;
            reread_ns = kind == SWEEP_THOROUGH ? now_ns : reread_ns;
        }
        if (scan->exits != NULL && scan->exits->overflow)
            warn(scan, "Processes exited faster than their records could be read, so the "
                       "process table lacks some short-lived ones.");
        if (process_list_lacks_commands(list))
            warn(scan, "Too many reads of command lines are unanswered, so the process table "
                       "lacks some of them.");
    }
    process_list_sweep(list, SWEEP_LAST);
}

static bool proc_is_ours(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return self != NULL && g_ascii_strtoll(self, NULL, 10) == getpid();
}

static gpointer run(gpointer data)
{
    ProcessScan *scan = data;
    if (proc_is_ours()) {
        ProcessList *list = process_list_new(&scan->options, scan->exits, write_usage, scan);
        sweep_until_stopped(scan, list);
        process_list_free(list);
    } else {
        warn(scan, "There is no process table: /proc is not that of this PID namespace. Mount "
                   "it afresh, as unshare --mount-proc does.");
    }
    report_progress(scan, UINT64_MAX);
    g_async_queue_push(scan->finished, scan);
    g_atomic_rc_box_release_full(scan, clear_process_scan);
    return NULL;
}

ProcessScan *process_scan_new(const ProcessScanOptions *options)
{
    ProcessScan *scan = g_atomic_rc_box_new0(ProcessScan);
    scan->options = *options;
    registry_ref(options->registry);
    if (options->membership != NULL)
        membership_ref(options->membership);
    scan->stop_fd = eventfd(0, EFD_CLOEXEC);
    scan->exits = exits_open();
    g_mutex_init(&scan->lock);
    scan->finished = g_async_queue_new();
    return scan;
}

void process_scan_start(ProcessScan *scan, Writer *writer)
{
    if (scan->exits == NULL)
        writer_add_notice(
            writer,
            &(Notice){
                "The process table misses processes that live between two sweeps, and the last "
                "moments of others: exit records need root, outside any container, and Linux 5.19.",
                false});
    scan->writer = writer;
    scan->collector = writer_add_collector(writer);
    scan->thread = g_thread_new("drilltop-scan", run, g_atomic_rc_box_acquire(scan));
}

static void stop_thread(ProcessScan *scan)
{
    eventfd_write(scan->stop_fd, 1);
    if (g_async_queue_timeout_pop(scan->finished, STUCK_US) != NULL) {
        g_thread_join(scan->thread);
        return;
    }
    warn(scan, "The process table ends early: a read of /proc hung.");
    g_thread_unref(scan->thread);
    LOCK_SCOPE(&scan->lock);
    scan->writer = NULL;
}

void process_scan_stop(ProcessScan *scan)
{
    if (scan->thread != NULL)
        stop_thread(scan);
    g_atomic_rc_box_release_full(scan, clear_process_scan);
}

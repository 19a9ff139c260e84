#include "poller.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "drilltop/base/descriptors.h"
#include "drilltop/base/error.h"

typedef struct {
    PollCallback poll;
    void *user;
} PollHook;

struct Poller {
    int epoll_fd;
    int timer_fd;
    int stop_fd;
    int done_fd;
    GArray *pid_fds;
    uint32_t running_count; /* of the watched processes */

    GThread *thread;
    Schedule schedule;
    Counters *counters;
    GArray *hooks;
    GArray *readings;
    Writer *writer;
    uint64_t polled_ns;
    uint32_t notice_count;
};

static bool listen_to(const Poller *poller, int fd, uint32_t flags)
{
    struct epoll_event event = {.events = EPOLLIN | flags, .data.fd = fd};
    return fd >= 0 && epoll_ctl(poller->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

Poller *poller_new(GError **error)
{
    Poller *poller = g_new0(Poller, 1);
    poller->pid_fds = g_array_new(false, false, sizeof(int));
    poller->hooks = g_array_new(false, false, sizeof(PollHook));
    poller->readings = g_array_new(false, false, sizeof(Reading));
    poller->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    poller->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    poller->stop_fd = eventfd(0, EFD_CLOEXEC);
    poller->done_fd = eventfd(0, EFD_CLOEXEC);
    if (poller->done_fd >= 0 && listen_to(poller, poller->timer_fd, 0) &&
        listen_to(poller, poller->stop_fd, 0))
        return poller;
    error_set_errno(error, errno, "cannot set up polling");
    poller_free(poller);
    return NULL;
}

void poller_free(Poller *poller)
{
    const int fds[] = {poller->epoll_fd, poller->timer_fd, poller->stop_fd, poller->done_fd};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    for (guint i = 0; i < poller->pid_fds->len; i++)
        close(g_array_index(poller->pid_fds, int, i));
    g_array_unref(poller->pid_fds);
    g_array_unref(poller->hooks);
    g_array_unref(poller->readings);
    g_free(poller);
}

bool poller_watch(Poller *poller, int32_t pid, GError **error)
{
    const int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && errno == ESRCH)
        return error_set(error, ERROR_FAILED, "there is no process with pid %d", pid);
    if (fd >= 0)
        g_array_append_val(poller->pid_fds, fd);
    if (!listen_to(poller, fd, EPOLLONESHOT))
        return error_set_errno(error, errno, "cannot watch process %d (it takes Linux 5.3)", pid);
    poller->running_count++;
    return true;
}

void poller_add_callback(Poller *poller, PollCallback callback, void *user)
{
    g_array_append_vals(poller->hooks, &(PollHook){callback, user}, 1);
}

int poller_done_fd(const Poller *poller)
{
    return poller->done_fd;
}

static void pass_notices(Poller *poller)
{
    const Notice *notice;
    while ((notice = counters_notice(poller->counters, poller->notice_count)) != NULL) {
        writer_add_notice(poller->writer, notice);
        poller->notice_count++;
    }
}

static void poll_counters(Poller *poller, uint64_t now_ns)
{
    size_t count;
    const Reading *readings = counters_poll(poller->counters, now_ns, &count);
    GArray *all =
        g_array_append_vals(g_array_set_size(poller->readings, 0), readings, (guint)count);
    const TimeRange interval = {poller->polled_ns, counters_polled_ns(poller->counters)};
    for (guint i = 0; i < poller->hooks->len; i++) {
        const PollHook *hook = &g_array_index(poller->hooks, PollHook, i);
        hook->poll(interval, all, hook->user);
    }
    writer_add_readings(poller->writer, interval, (const void *)all->data, all->len);
    poller->polled_ns = interval.to_ns;
    schedule_note_poll(&poller->schedule, interval.to_ns);
    pass_notices(poller);
}

/* Preemption between the two readings would look like a clock step, so a slow pair is dropped. */
static void sync_wall_clock(Writer *writer)
{
    const uint64_t before_ns = clock_now_ns();
    const int64_t wall_ns = clock_wall_ns();
    if (clock_now_ns() - before_ns < NS_PER_MS)
        writer_set_clock(writer, before_ns, wall_ns);
}

static void check_descriptors(const Poller *poller)
{
    if (descriptors_are_short())
        writer_add_notice(poller->writer,
                          &(Notice){"File descriptors ran short, so names, stacks, processes or "
                                    "counters may be missing; allow more with ulimit -n",
                                    true});
}

/* Returns at `wake_ns` or sooner; false when told to stop. */
static bool wait_until(Poller *poller, uint64_t wake_ns)
{
    const struct itimerspec timer = {
        .it_value = {(time_t)(wake_ns / NS_PER_S), (long)(wake_ns % NS_PER_S)},
    };
    timerfd_settime(poller->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
    struct epoll_event event;
    if (epoll_wait(poller->epoll_fd, &event, 1, -1) != 1 || event.data.fd == poller->timer_fd)
        return true;
    if (event.data.fd == poller->stop_fd)
        return false;
    if (--poller->running_count == 0)
        eventfd_write(poller->done_fd, 1);
    return true;
}

/* Polls before it flushes, so that the threads which a flush wakes do not count as load. */
static void *run(void *data)
{
    Poller *poller = data;
    while (wait_until(poller, schedule_wake_ns(&poller->schedule))) {
        const uint64_t now_ns = clock_now_ns();
        const DueActions due = schedule_advance(&poller->schedule, now_ns);
        if (due.poll)
            poll_counters(poller, now_ns);
        sync_wall_clock(poller->writer);
        if (due.flush) {
            check_descriptors(poller);
            writer_flush(poller->writer);
        }
        if (due.end)
            eventfd_write(poller->done_fd, 1);
    }
    return NULL;
}

void poller_start(Poller *poller, Schedule schedule, Counters *counters, Writer *writer)
{
    poller->schedule = schedule;
    poller->counters = counters;
    poller->writer = writer;
    poller->polled_ns = schedule.start_ns;
    pass_notices(poller);
    poller->thread = g_thread_new("poller", run, poller);
}

uint64_t poller_stop(Poller *poller)
{
    eventfd_write(poller->stop_fd, 1);
    g_thread_join(poller->thread);

    const TimeRange wait = {clock_now_ns(), schedule_last_poll_ns(&poller->schedule)};
    g_usleep(range_length_ns(wait) / NS_PER_US);
    poll_counters(poller, clock_now_ns());
    sync_wall_clock(poller->writer);
    return poller->polled_ns;
}

#include "cpu_events.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "drilltop/base/error.h"

#define CHECK_EVERY_NS (450 * NS_PER_MS)

typedef struct {
    Ring *ring;
    int fd;
    /* For the side band, which speaks for its CPU: its enabled time, and when that was read. */
    uint64_t enabled_ns;
    uint64_t checked_ns;
} Event;

struct CpuWatch {
    Event *events; /* one for each ring */
    guint count;
    int cgroup_fd;
    uint64_t next_check_ns;
    guint rounds;
    CpuCounts *counts;
};

static bool speaks_for_cpu(const Event *event)
{
    const uint32_t profile = event->ring->stream->source.profile;
    return profile == SOURCE_SIDE_BAND || profile == SOURCE_SWITCHES;
}

/* The name of the event, if CpuCounts may have use for it; or NULL. */
static const char *name_to_lend(const CpuWatch *watch, const Event *event)
{
    const Stream *stream = event->ring->stream;
    if (watch->counts == NULL || event->fd < 0 || !event_takes_counter(&stream->source.attr))
        return NULL;
    return stream->source.profile == 0 ? "cycles" : stream->name;
}

/* The side band covers every cgroup, since a process may be set up first and moved in later.
 * So do the switches, since a wake-up comes from anywhere. */
static bool open_event(const CpuWatch *watch, Event *event)
{
    const Target target = {-1, speaks_for_cpu(event) ? -1 : watch->cgroup_fd};
    event->fd = ring_connect(event->ring, target, false);
    event->enabled_ns = 0;
    event->checked_ns = clock_now_ns();
    const char *name = name_to_lend(watch, event);
    if (name != NULL)
        cpu_counts_borrow(watch->counts, name, event->ring->cpu, event->fd);
    return event->fd >= 0;
}

static void close_event(const CpuWatch *watch, Event *event)
{
    const char *name = name_to_lend(watch, event);
    if (name != NULL)
        cpu_counts_give_back(watch->counts, name, event->ring->cpu, event->fd);
    if (event->fd >= 0)
        ring_disconnect(event->ring, event->fd);
    event->fd = -1;
}

/* A dead event's enabled time stands still, even if its CPU came back before we looked. */
static bool is_alive(Event *event)
{
    const uint64_t elapsed_ns = clock_now_ns() - event->checked_ns;
    const uint64_t before_ns = event->enabled_ns;
    event->enabled_ns = ring_event_totals(event->fd).enabled_ns;
    event->checked_ns = clock_now_ns();
    return event->enabled_ns >= before_ns + elapsed_ns / 4 * 3;
}

CpuWatch *cpu_watch_new(GPtrArray *rings, const char *cgroup_folder, CpuCounts *counts,
                        GError **error)
{
    const int cgroup_fd =
        cgroup_folder != NULL ? open(cgroup_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (cgroup_folder != NULL && cgroup_fd < 0) {
        error_set_errno(error, errno, "cannot open the cgroup %s", cgroup_folder);
        return NULL;
    }
    CpuWatch *watch = g_new(CpuWatch, 1);
    *watch = (CpuWatch){g_new0(Event, rings->len),       0, cgroup_fd,
                        clock_now_ns() + CHECK_EVERY_NS, 0, cgroup_fd < 0 ? counts : NULL};
    while (watch->count < rings->len) {
        Event *event = &watch->events[watch->count];
        event->ring = rings->pdata[watch->count++];
        if (open_event(watch, event))
            continue;
        const int failure = errno;
        const bool offline = failure == ENODEV || (failure == ENOENT && cgroup_fd < 0);
        if (!offline) {
            error_set_errno(error, failure, "cannot sample %s on CPU %u",
                            cgroup_folder != NULL ? cgroup_folder : "the system", event->ring->cpu);
            cpu_watch_free(watch);
            return NULL;
        }
    }
    return watch;
}

void cpu_watch_free(CpuWatch *watch)
{
    for (guint i = watch->count; i-- > 0;)
        close_event(watch, &watch->events[i]);
    if (watch->cgroup_fd >= 0)
        close(watch->cgroup_fd);
    g_free(watch->events);
    g_free(watch);
}

bool cpu_watch_has_cpu(const CpuWatch *watch, uint32_t cpu)
{
    for (guint i = 0; i < watch->count; i++)
        if (watch->events[i].ring->cpu == cpu)
            return true;
    return false;
}

void cpu_watch_add_ring(CpuWatch *watch, Ring *ring)
{
    watch->events = g_renew(Event, watch->events, watch->count + 1);
    watch->events[watch->count++] = (Event){ring, -1};
    watch->next_check_ns = 0;
}

/* All of the CPU's events or none, so that the next check tries again. */
static bool reopen_cpu(CpuWatch *watch, uint32_t cpu)
{
    bool opened = true;
    for (guint i = 0; i < watch->count; i++) {
        if (watch->events[i].ring->cpu == cpu) {
            close_event(watch, &watch->events[i]);
            opened = opened && open_event(watch, &watch->events[i]);
        }
    }
    for (guint i = 0; i < watch->count && !opened; i++)
        if (watch->events[i].ring->cpu == cpu)
            close_event(watch, &watch->events[i]);
    return opened;
}

/* Looks at each hardware stream on one CPU, and at the next CPU in the next round. */
void cpu_watch_check_counters(CpuWatch *watch, const Notifier *notifier)
{
    if (watch->count == 0)
        return;
    const uint32_t cpu = watch->events[watch->rounds++ % watch->count].ring->cpu;
    for (guint i = 0; i < watch->count; i++) {
        const Event *event = &watch->events[i];
        const Stream *stream = event->ring->stream;
        if (event->ring->cpu != cpu || stream->source.attr.type == PERF_TYPE_SOFTWARE ||
            stream->gear != GEAR_ALWAYS || event->ring->nohz_full)
            continue;
        EventTotals totals = {0};
        /* A pinned event that finds no counter reads as empty, until it is enabled again. */
        if (read(event->fd, &totals, sizeof totals) == 0) {
            notify(notifier, true, "%s misses samples: all of the PMU's counters are pinned",
                   stream->name);
            ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
        }
        if (totals.running_ns < totals.enabled_ns / 10 * 9)
            notify(notifier, false,
                   "%s takes turns on the PMU's counters, so its weights are scaled estimates",
                   stream->name);
    }
}

bool cpu_watch_upkeep(CpuWatch *watch, const Notifier *notifier)
{
    if (watch->count == 0 || clock_now_ns() < watch->next_check_ns)
        return false;
    bool resumed = false;
    for (guint i = 0; i < watch->count; i++) {
        Event *event = &watch->events[i];
        if (!speaks_for_cpu(event))
            continue;
        if (event->fd < 0 || (!event->ring->nohz_full && !is_alive(event)))
            resumed |= reopen_cpu(watch, event->ring->cpu);
    }
    cpu_watch_check_counters(watch, notifier);
    watch->next_check_ns = clock_now_ns() + CHECK_EVERY_NS;
    return resumed;
}

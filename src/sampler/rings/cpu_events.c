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
    /* For a heartbeat: its enabled time, and when that was read. */
    uint64_t enabled_ns;
    uint64_t checked_ns;
} CpuEvent;

struct CpuEvents {
    CpuEvent *events; /* one for each ring */
    guint count;
    int cgroup_fd;
    uint64_t next_check_ns;
    guint rounds;
    CpuCounts *counts;
};

/* These events always run, so when their time stands still their CPU has been offline. */
static bool is_heartbeat(const CpuEvent *event)
{
    const uint32_t profile = event->ring->stream->source.profile;
    return profile == SOURCE_SIDE_BAND || profile == SOURCE_SWITCHES;
}

/* The name of the event, if CpuCounts may have use for it; or NULL. */
static const char *name_to_lend(const CpuEvents *set, const CpuEvent *event)
{
    const PerfStream *stream = event->ring->stream;
    if (set->counts == NULL || event->fd < 0 || !event_takes_counter(&stream->source.attr))
        return NULL;
    return stream->source.profile == 0 ? "cycles" : stream->name;
}

/* The side band covers every cgroup, since a process may be set up first and moved in later.
 * So do the switches, since a wake-up comes from anywhere. */
static bool open_event(const CpuEvents *set, CpuEvent *event)
{
    const Target target = {-1, is_heartbeat(event) ? -1 : set->cgroup_fd};
    event->fd = ring_connect(event->ring, target, false);
    event->enabled_ns = 0;
    event->checked_ns = clock_now_ns();
    const char *name = name_to_lend(set, event);
    if (name != NULL)
        cpu_counts_borrow(set->counts, name, event->ring->cpu, event->fd);
    return event->fd >= 0;
}

static void close_event(const CpuEvents *set, CpuEvent *event)
{
    const char *name = name_to_lend(set, event);
    if (name != NULL)
        cpu_counts_give_back(set->counts, name, event->ring->cpu, event->fd);
    if (event->fd >= 0)
        ring_disconnect(event->ring, event->fd);
    event->fd = -1;
}

/* A dead event's enabled time stands still, even if its CPU came back before we looked. */
static bool is_alive(CpuEvent *event)
{
    const uint64_t elapsed_ns = clock_now_ns() - event->checked_ns;
    const uint64_t before_ns = event->enabled_ns;
    event->enabled_ns = read_event_totals(event->fd).enabled_ns;
    event->checked_ns = clock_now_ns();
    return event->enabled_ns >= before_ns + elapsed_ns / 4 * 3;
}

CpuEvents *cpu_events_new(GPtrArray *rings, const char *cgroup_folder, CpuCounts *counts,
                          GError **error)
{
    const int cgroup_fd =
        cgroup_folder != NULL ? open(cgroup_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (cgroup_folder != NULL && cgroup_fd < 0) {
        error_set_errno(error, errno, "cannot open the cgroup %s", cgroup_folder);
        return NULL;
    }
    CpuEvents *set = g_new(CpuEvents, 1);
    *set = (CpuEvents){g_new0(CpuEvent, rings->len),    0, cgroup_fd,
                       clock_now_ns() + CHECK_EVERY_NS, 0, cgroup_fd < 0 ? counts : NULL};
    while (set->count < rings->len) {
        CpuEvent *event = &set->events[set->count];
        event->ring = rings->pdata[set->count++];
        if (open_event(set, event))
            continue;
        const int failure = errno;
        const bool offline = failure == ENODEV || (failure == ENOENT && cgroup_fd < 0);
        if (!offline) {
            error_set_errno(error, failure, "cannot sample %s on CPU %u",
                            cgroup_folder != NULL ? cgroup_folder : "the system", event->ring->cpu);
            cpu_events_free(set);
            return NULL;
        }
    }
    return set;
}

void cpu_events_free(CpuEvents *set)
{
    for (guint i = set->count; i-- > 0;)
        close_event(set, &set->events[i]);
    if (set->cgroup_fd >= 0)
        close(set->cgroup_fd);
    g_free(set->events);
    g_free(set);
}

bool cpu_events_has_cpu(const CpuEvents *set, uint32_t cpu)
{
    for (guint i = 0; i < set->count; i++)
        if (set->events[i].ring->cpu == cpu)
            return true;
    return false;
}

void cpu_events_add_ring(CpuEvents *set, Ring *ring)
{
    set->events = g_renew(CpuEvent, set->events, set->count + 1);
    set->events[set->count++] = (CpuEvent){ring, -1};
    set->next_check_ns = 0;
}

/* All of the CPU's events or none, so that the next check tries again. */
static bool reopen_cpu(CpuEvents *set, uint32_t cpu)
{
    bool opened = true;
    for (guint i = 0; i < set->count; i++) {
        if (set->events[i].ring->cpu == cpu) {
            close_event(set, &set->events[i]);
            opened = opened && open_event(set, &set->events[i]);
        }
    }
    for (guint i = 0; i < set->count && !opened; i++)
        if (set->events[i].ring->cpu == cpu)
            close_event(set, &set->events[i]);
    return opened;
}

/* Looks at each hardware stream on one CPU, and at the next CPU in the next round. */
void cpu_events_check_counters(CpuEvents *set, const Notifier *notifier)
{
    if (set->count == 0)
        return;
    const uint32_t cpu = set->events[set->rounds++ % set->count].ring->cpu;
    for (guint i = 0; i < set->count; i++) {
        const CpuEvent *event = &set->events[i];
        const PerfStream *stream = event->ring->stream;
        if (event->ring->cpu != cpu || stream->source.attr.type == PERF_TYPE_SOFTWARE ||
            stream->mode != STREAM_ALWAYS || event->ring->nohz_full)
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

bool cpu_events_maintain(CpuEvents *set, const Notifier *notifier)
{
    if (set->count == 0 || clock_now_ns() < set->next_check_ns)
        return false;
    bool resumed = false;
    for (guint i = 0; i < set->count; i++) {
        CpuEvent *event = &set->events[i];
        if (!is_heartbeat(event))
            continue;
        if (event->fd < 0 || (!event->ring->nohz_full && !is_alive(event)))
            resumed |= reopen_cpu(set, event->ring->cpu);
    }
    cpu_events_check_counters(set, notifier);
    set->next_check_ns = clock_now_ns() + CHECK_EVERY_NS;
    return resumed;
}

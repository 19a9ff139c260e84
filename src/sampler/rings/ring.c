#include "ring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drilltop/base/cpu_list.h"
#include "drilltop/base/lock.h"

static size_t mapped_bytes(size_t size_bytes)
{
    return size_bytes + (size_t)getpagesize();
}

static void close_keeping_errno(int fd)
{
    const int saved = errno;
    close(fd);
    errno = saved;
}

static Ring *finish_ring(Ring fields)
{
    Ring *ring = g_memdup2(&fields, sizeof fields);
    ring->last_ns = clock_now_ns();
    ring->nohz_full = cpu_is_nohz_full(ring->cpu);
    g_mutex_init(&ring->events_lock);
    ring->events = g_hash_table_new(NULL, NULL);
    ring->paused = ring->stream->mode != STREAM_ALWAYS && ring->stream->mode != STREAM_FAULTS;
    return ring;
}

Ring *ring_new(const PerfStream *stream, uint32_t cpu, size_t size_bytes)
{
    struct perf_event_attr attr = access_dummy_event();
    attr.disabled = true;
    attr.watermark = true;
    attr.wakeup_watermark = (uint32_t)(size_bytes / 4);
    const int fd = access_open_event(&attr, TARGET_THREAD(getpid()), cpu);
    if (fd < 0)
        return NULL;
    void *map = mmap(NULL, mapped_bytes(size_bytes), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (map == MAP_FAILED) {
        close_keeping_errno(fd);
        return NULL;
    }
    return finish_ring((Ring){stream, cpu, fd, map, size_bytes});
}

Ring *ring_new_alias(const PerfStream *stream, const Ring *owner)
{
    const int fd = fcntl(owner->fd, F_DUPFD_CLOEXEC, 0);
    return fd >= 0 ? finish_ring((Ring){stream, owner->cpu, fd, .owner = owner}) : NULL;
}

void ring_free(Ring *ring)
{
    if (ring->control != NULL)
        munmap(ring->control, mapped_bytes(ring->size_bytes));
    g_hash_table_unref(ring->events);
    g_mutex_clear(&ring->events_lock);
    close(ring->fd);
    g_free(ring);
}

static void apply_pause(void *fd, void *value G_GNUC_UNUSED, void *user)
{
    const Ring *ring = user;
    ioctl(GPOINTER_TO_INT(fd), ring->paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

static uint64_t current_period(Ring *ring)
{
    LOCK_SCOPE(&ring->events_lock);
    return ring->jitter.period;
}

void ring_vary_period(Ring *ring, uint64_t now_ns)
{
    const uint64_t period = jitter_next_period(&ring->jitter, now_ns);
    if (period == 0)
        return;
    LOCK_SCOPE(&ring->events_lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, ring->events);
    for (void *fd; g_hash_table_iter_next(&each, &fd, NULL);)
        if (ioctl(GPOINTER_TO_INT(fd), PERF_EVENT_IOC_PERIOD, &period) == 0)
            jitter_set_period(&ring->jitter, period, now_ns);
}

int ring_connect(Ring *ring, Target target, bool from_exec)
{
    struct perf_event_attr attr = ring->stream->source.attr;
    if (ring->stream->jittered)
        attr.sample_period = current_period(ring);
    attr.inherit = target.tid >= 0;
    attr.disabled = from_exec || ring_is_paused(ring);
    attr.enable_on_exec = from_exec && !ring_is_paused(ring);
    int leader_fd;
    const int fd =
        access_open_with_leader(&attr, ring->stream->leader_config, target, ring->cpu, &leader_fd);
    if (fd < 0)
        return -1;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0) {
        close_keeping_errno(fd);
        if (leader_fd >= 0)
            close_keeping_errno(leader_fd);
        return -1;
    }
    if (ring->stream->filter_fd > 0)
        ioctl(fd, PERF_EVENT_IOC_SET_BPF, ring->stream->filter_fd);
    LOCK_SCOPE(&ring->events_lock);
    g_hash_table_insert(ring->events, GINT_TO_POINTER(fd), GINT_TO_POINTER(leader_fd));
    /* The period may have changed, or the ring been paused, while it was being opened. */
    if (ring->stream->jittered && ring->jitter.period != attr.sample_period)
        ioctl(fd, PERF_EVENT_IOC_PERIOD, &ring->jitter.period);
    if (!from_exec && ring->paused != attr.disabled)
        apply_pause(GINT_TO_POINTER(fd), NULL, ring);
    return fd;
}

void ring_set_paused(Ring *ring, bool paused)
{
    LOCK_SCOPE(&ring->events_lock);
    ring->paused = paused;
    g_hash_table_foreach(ring->events, apply_pause, ring);
}

bool ring_is_paused(Ring *ring)
{
    LOCK_SCOPE(&ring->events_lock);
    return ring->paused;
}

void ring_disconnect(Ring *ring, int event_fd)
{
    g_mutex_lock(&ring->events_lock);
    const int leader_fd =
        GPOINTER_TO_INT(g_hash_table_lookup(ring->events, GINT_TO_POINTER(event_fd)));
    g_hash_table_remove(ring->events, GINT_TO_POINTER(event_fd));
    g_mutex_unlock(&ring->events_lock);
    ring->lost_by_closed_events += read_event_totals(event_fd).lost;
    close(event_fd);
    if (leader_fd > 0)
        close(leader_fd);
}

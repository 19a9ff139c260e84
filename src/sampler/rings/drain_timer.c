#include "drain_timer.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "ring_sizes.h"

/* A pass looks at every ring, so with many rings wake-ups are delayed to share one pass. */
#define REST_PER_RING_NS (4 * NS_PER_US)
#define LONGEST_WAIT_NS NS_PER_S

struct DrainTimer {
    int epoll_fd;
    int interrupt_fd;
    bool per_task;
    uint64_t interval_ns;
    uint64_t storm_interval_ns;
    bool storm;
    uint64_t rest_ns;
    uint64_t woken_ns;
    int event_count;
    struct epoll_event events[];
};

static bool listen_to(const DrainTimer *timer, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(timer->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

DrainTimer *drain_timer_new(const GPtrArray *rings, bool per_task, GError **error)
{
    DrainTimer *timer = g_malloc(sizeof *timer + (rings->len + 1) * sizeof *timer->events);
    *timer = (DrainTimer){
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
        .interrupt_fd = eventfd(0, EFD_CLOEXEC),
        .per_task = per_task,
        .interval_ns = LONGEST_WAIT_NS,
        .storm_interval_ns = LONGEST_WAIT_NS,
        .rest_ns = rings->len * REST_PER_RING_NS,
        .woken_ns = clock_now_ns(),
        .event_count = (int)rings->len + 1,
    };
    bool listening =
        timer->epoll_fd >= 0 && timer->interrupt_fd >= 0 && listen_to(timer, timer->interrupt_fd);
    for (guint i = 0; listening && i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        if (ring->owner != NULL)
            continue;
        const uint64_t interval_ns = per_task ? 0 : ring_drain_interval_ns(ring);
        if (interval_ns > 0)
            timer->interval_ns = MIN(timer->interval_ns, interval_ns);
        else
            listening = listen_to(timer, ring->fd);
    }
    if (listening)
        return timer;
    error_set_errno(error, errno, "cannot watch perf's rings");
    drain_timer_free(timer);
    return NULL;
}

void drain_timer_add_ring(const DrainTimer *timer, const Ring *ring)
{
    if (ring->owner == NULL && ring_drain_interval_ns(ring) == 0)
        listen_to(timer, ring->fd);
}

void drain_timer_free(DrainTimer *timer)
{
    if (timer->epoll_fd >= 0)
        close(timer->epoll_fd);
    if (timer->interrupt_fd >= 0)
        close(timer->interrupt_fd);
    g_free(timer);
}

void drain_timer_set_storm(DrainTimer *timer, const GPtrArray *rings, bool storm)
{
    if (storm == timer->storm || timer->per_task)
        return;
    timer->storm = storm;
    timer->storm_interval_ns = LONGEST_WAIT_NS;
    for (guint i = 0; i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        const uint64_t interval_ns = ring_drain_interval_ns(ring);
        if (ring->owner == NULL || interval_ns == 0 ||
            (ring->stream->source.adaptive &&
             ring->stream->source.attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ))
            continue;
        struct epoll_event event = {.events = storm ? 0 : EPOLLIN | EPOLLET};
        epoll_ctl(timer->epoll_fd, EPOLL_CTL_MOD, ring->owner->fd, &event);
        if (storm)
            timer->storm_interval_ns = MIN(timer->storm_interval_ns, interval_ns);
    }
}

static uint64_t left_ns(uint64_t until_ns)
{
    return range_length_ns((TimeRange){clock_now_ns(), until_ns});
}

void drain_timer_wait(DrainTimer *timer, uint64_t until_ns)
{
    const uint64_t rest_ns = left_ns(timer->woken_ns + timer->rest_ns);
    if (rest_ns >= NS_PER_MS)
        g_usleep(rest_ns / NS_PER_US);
    const uint64_t interval_ns = MIN(timer->interval_ns, timer->storm_interval_ns);
    const uint64_t wait_ns = left_ns(MIN(until_ns, timer->woken_ns + interval_ns));
    epoll_wait(timer->epoll_fd, timer->events, timer->event_count,
               (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
    timer->woken_ns = clock_now_ns();
}

void drain_timer_interrupt(const DrainTimer *timer)
{
    eventfd_write(timer->interrupt_fd, 1);
}

#include "drain_timer.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "ring_sizes.h"

/* A pass looks at every ring, so with many of them calls wait for each other to share one. */
#define REST_PER_RING_NS (4 * NS_PER_US)
#define LONGEST_WAIT_NS NS_PER_S

struct DrainTimer {
    int epoll_fd;
    int bell_fd;
    bool per_task;
    uint64_t patience_ns;
    uint64_t storm_patience_ns;
    bool storm;
    uint64_t rest_ns;
    uint64_t woken_ns;
    int event_count;
    struct epoll_event events[];
};

static bool listen_to(const DrainTimer *drain_timer, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(drain_timer->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

DrainTimer *drain_timer_new(const GPtrArray *rings, bool per_task, GError **error)
{
    DrainTimer *drain_timer =
        g_malloc(sizeof *drain_timer + (rings->len + 1) * sizeof *drain_timer->events);
    *drain_timer = (DrainTimer){
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
        .bell_fd = eventfd(0, EFD_CLOEXEC),
        .per_task = per_task,
        .patience_ns = LONGEST_WAIT_NS,
        .storm_patience_ns = LONGEST_WAIT_NS,
        .rest_ns = rings->len * REST_PER_RING_NS,
        .woken_ns = clock_now_ns(),
        .event_count = (int)rings->len + 1,
    };
    bool listening = drain_timer->epoll_fd >= 0 && drain_timer->bell_fd >= 0 &&
                     listen_to(drain_timer, drain_timer->bell_fd);
    for (guint i = 0; listening && i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        if (ring->host != NULL)
            continue;
        const uint64_t patience_ns = per_task ? 0 : layout_patience_ns(ring);
        if (patience_ns > 0)
            drain_timer->patience_ns = MIN(drain_timer->patience_ns, patience_ns);
        else
            listening = listen_to(drain_timer, ring->fd);
    }
    if (listening)
        return drain_timer;
    error_set_errno(error, errno, "cannot watch perf's rings");
    drain_timer_free(drain_timer);
    return NULL;
}

void drain_timer_add_ring(const DrainTimer *drain_timer, const Ring *ring)
{
    if (ring->host == NULL && layout_patience_ns(ring) == 0)
        listen_to(drain_timer, ring->fd);
}

void drain_timer_free(DrainTimer *drain_timer)
{
    if (drain_timer->epoll_fd >= 0)
        close(drain_timer->epoll_fd);
    if (drain_timer->bell_fd >= 0)
        close(drain_timer->bell_fd);
    g_free(drain_timer);
}

void drain_timer_set_storm(DrainTimer *drain_timer, const GPtrArray *rings, bool storm)
{
    if (storm == drain_timer->storm || drain_timer->per_task)
        return;
    drain_timer->storm = storm;
    drain_timer->storm_patience_ns = LONGEST_WAIT_NS;
    for (guint i = 0; i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        const uint64_t patience_ns = layout_patience_ns(ring);
        if (ring->host == NULL || patience_ns == 0 ||
            (ring->stream->source.adaptive &&
             ring->stream->source.attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ))
            continue;
        struct epoll_event event = {.events = storm ? 0 : EPOLLIN | EPOLLET};
        epoll_ctl(drain_timer->epoll_fd, EPOLL_CTL_MOD, ring->host->fd, &event);
        if (storm)
            drain_timer->storm_patience_ns = MIN(drain_timer->storm_patience_ns, patience_ns);
    }
}

static uint64_t left_ns(uint64_t until_ns)
{
    return range_length_ns((TimeRange){clock_now_ns(), until_ns});
}

void drain_timer_wait(DrainTimer *drain_timer, uint64_t until_ns)
{
    const uint64_t rest_ns = left_ns(drain_timer->woken_ns + drain_timer->rest_ns);
    if (rest_ns >= NS_PER_MS)
        g_usleep(rest_ns / NS_PER_US);
    const uint64_t patience_ns = MIN(drain_timer->patience_ns, drain_timer->storm_patience_ns);
    const uint64_t wait_ns = left_ns(MIN(until_ns, drain_timer->woken_ns + patience_ns));
    epoll_wait(drain_timer->epoll_fd, drain_timer->events, drain_timer->event_count,
               (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
    drain_timer->woken_ns = clock_now_ns();
}

void drain_timer_ring(const DrainTimer *drain_timer)
{
    eventfd_write(drain_timer->bell_fd, 1);
}

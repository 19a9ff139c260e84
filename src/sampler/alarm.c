#include "alarm.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "layout.h"

/* A pass looks at every ring, so with many of them calls wait for each other to share one. */
#define REST_PER_RING_NS (4 * NS_PER_US)
#define LONGEST_WAIT_NS NS_PER_S

struct Alarm {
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

static bool listen_to(const Alarm *alarm, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(alarm->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

Alarm *alarm_new(const GPtrArray *rings, bool per_task, GError **error)
{
    Alarm *alarm = g_malloc(sizeof *alarm + (rings->len + 1) * sizeof *alarm->events);
    *alarm = (Alarm){
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
        .bell_fd = eventfd(0, EFD_CLOEXEC),
        .per_task = per_task,
        .patience_ns = LONGEST_WAIT_NS,
        .storm_patience_ns = LONGEST_WAIT_NS,
        .rest_ns = rings->len * REST_PER_RING_NS,
        .woken_ns = clock_now_ns(),
        .event_count = (int)rings->len + 1,
    };
    bool listening =
        alarm->epoll_fd >= 0 && alarm->bell_fd >= 0 && listen_to(alarm, alarm->bell_fd);
    for (guint i = 0; listening && i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        if (ring->host != NULL)
            continue;
        const uint64_t patience_ns = per_task ? 0 : layout_patience_ns(ring);
        if (patience_ns > 0)
            alarm->patience_ns = MIN(alarm->patience_ns, patience_ns);
        else
            listening = listen_to(alarm, ring->fd);
    }
    if (listening)
        return alarm;
    error_set_errno(error, errno, "cannot watch perf's rings");
    alarm_free(alarm);
    return NULL;
}

void alarm_add_ring(const Alarm *alarm, const Ring *ring)
{
    if (ring->host == NULL && layout_patience_ns(ring) == 0)
        listen_to(alarm, ring->fd);
}

void alarm_free(Alarm *alarm)
{
    if (alarm->epoll_fd >= 0)
        close(alarm->epoll_fd);
    if (alarm->bell_fd >= 0)
        close(alarm->bell_fd);
    g_free(alarm);
}

void alarm_set_storm(Alarm *alarm, const GPtrArray *rings, bool storm)
{
    if (storm == alarm->storm || alarm->per_task)
        return;
    alarm->storm = storm;
    alarm->storm_patience_ns = LONGEST_WAIT_NS;
    for (guint i = 0; i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        const uint64_t patience_ns = layout_patience_ns(ring);
        if (ring->host == NULL || patience_ns == 0 ||
            (ring->stream->source.adaptive &&
             ring->stream->source.attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ))
            continue;
        struct epoll_event event = {.events = storm ? 0 : EPOLLIN | EPOLLET};
        epoll_ctl(alarm->epoll_fd, EPOLL_CTL_MOD, ring->host->fd, &event);
        if (storm)
            alarm->storm_patience_ns = MIN(alarm->storm_patience_ns, patience_ns);
    }
}

static uint64_t left_ns(uint64_t until_ns)
{
    return range_length_ns((TimeRange){clock_now_ns(), until_ns});
}

void alarm_wait(Alarm *alarm, uint64_t until_ns)
{
    const uint64_t rest_ns = left_ns(alarm->woken_ns + alarm->rest_ns);
    if (rest_ns >= NS_PER_MS)
        g_usleep(rest_ns / NS_PER_US);
    const uint64_t patience_ns = MIN(alarm->patience_ns, alarm->storm_patience_ns);
    const uint64_t wait_ns = left_ns(MIN(until_ns, alarm->woken_ns + patience_ns));
    epoll_wait(alarm->epoll_fd, alarm->events, alarm->event_count,
               (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
    alarm->woken_ns = clock_now_ns();
}

void alarm_ring(const Alarm *alarm)
{
    eventfd_write(alarm->bell_fd, 1);
}

#include "drilltop/base/clock.h"

#include <sys/param.h>

int64_t clock_timespec_ns(struct timespec time)
{
    const int64_t most_s = INT64_MAX / (int64_t)NS_PER_S - 1;
    return MAX(MIN(time.tv_sec, most_s), -most_s) * (int64_t)NS_PER_S + time.tv_nsec;
}

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return clock_timespec_ns(now);
}

uint64_t clock_now_ns(void)
{
    return (uint64_t)read_ns(CLOCK_MONOTONIC);
}

int64_t clock_wall_ns(void)
{
    return read_ns(CLOCK_REALTIME);
}

uint64_t clock_cpu_ns(void)
{
    return (uint64_t)read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t clock_thread_cpu_ns(void)
{
    return (uint64_t)read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t share_before(TimeRange whole, uint64_t time_ns, uint64_t amount)
{
    const TimeRange before = range_intersect(whole, (TimeRange){0, time_ns});
    return (uint64_t)((unsigned __int128)amount * range_length_ns(before) /
                      MAX(range_length_ns(whole), 1));
}

uint64_t range_share(TimeRange whole, TimeRange part, uint64_t amount)
{
    return share_before(whole, part.to_ns, amount) - share_before(whole, part.from_ns, amount);
}

#include "fallback.h"

#include <errno.h>

int find_working_event(struct perf_event_attr *attr, uint64_t leader_config, bool most_precise,
                       Target target, uint32_t cpu)
{
    enum {
        FLIP_GUEST = 1,
        PLAIN_TYPE = 2,
        VARIANTS = 4
    };
    const bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    /* A memory event must stay precise: without PEBS it would open, but give no addresses. */
    const unsigned least_precise = (attr->sample_type & PERF_SAMPLE_DATA_SRC) != 0;
    int first_errno = 0;
    for (;; attr->precise_ip--) {
        for (int variant = 0; variant < VARIANTS; variant++) {
            struct perf_event_attr tried = *attr;
            /* Some PMUs insist on exclude_guest and others refuse it. */
            if ((variant & FLIP_GUEST) && !tried.exclude_host)
                tried.exclude_guest = !tried.exclude_guest;
            /* Before Linux 6.6, arm64 picks the PMU by CPU and knows no type in `config`. */
            if ((variant & PLAIN_TYPE) && generic)
                tried.config &= PERF_HW_EVENT_MASK;
            const int failure = access_try(tried, leader_config, target, cpu);
            if (failure == 0) {
                *attr = tried;
                return 0;
            }
            first_errno = first_errno != 0 ? first_errno : failure;
        }
        if (!most_precise || attr->precise_ip <= least_precise)
            return first_errno;
    }
}

/* In user mode these would open, and stay at zero. */
static bool comes_in_kernel_mode(const struct perf_event_attr *attr)
{
    return attr->exclude_user || attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                 attr->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

int find_working_thread_event(struct perf_event_attr *attr, int32_t tid)
{
    struct perf_event_attr user_mode = *attr;
    const int failure = find_working_event(attr, 0, false, TARGET_THREAD(tid), ANY_CPU);
    if (support_from_errno(failure) != EVENT_DENIED || comes_in_kernel_mode(attr))
        return failure;
    user_mode.exclude_kernel = user_mode.exclude_hv = true;
    const int second = find_working_event(&user_mode, 0, false, TARGET_THREAD(tid), ANY_CPU);
    if (second == 0)
        *attr = user_mode;
    /* A PMU that cannot tell the modes apart says EINVAL, and privilege is still the cure. */
    return second == EINVAL ? failure : second;
}

EventSupport support_from_errno(int failure)
{
    return failure == 0                            ? EVENT_COUNTS
           : failure == EACCES || failure == EPERM ? EVENT_DENIED
                                                   : EVENT_UNSUPPORTED;
}

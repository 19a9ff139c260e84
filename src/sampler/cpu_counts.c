#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "drilltop/sampler/count.h"
#include "drilltop/sampler/event.h"
#include "negotiate.h"
#include "sysfs.h"

/* PERF_FORMAT_GROUP with both times. */
typedef struct {
    uint64_t member_count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t values[CPU_COUNTS_MAX_EVENTS];
} GroupReading;

typedef struct {
    uint32_t cpu;
    int fds[CPU_COUNTS_MAX_EVENTS]; /* by event, or -1; the first leads */
    GroupReading last;
    uint64_t read_ns; /* just after `last`; 0 where there is none yet */
} Group;

struct CpuCounts {
    size_t count;
    GArray *encodings[CPU_COUNTS_MAX_EVENTS];
    EventSupport support[CPU_COUNTS_MAX_EVENTS];
    GArray *groups;
};

static void close_group(Group *group)
{
    for (size_t i = CPU_COUNTS_MAX_EVENTS; i-- > 0;) {
        if (group->fds[i] >= 0)
            close(group->fds[i]);
        group->fds[i] = -1;
    }
    group->read_ns = 0;
}

/* Returns 0 or an errno. */
static int open_member(const GArray *encodings, Group *group, size_t event)
{
    /* A hybrid CPU's lists leave out cores that were offline; each PMU is asked about those. */
    bool listed = false;
    for (guint i = 0; i < encodings->len; i++)
        listed |= cpu_list_has(g_array_index(encodings, Encoding, i).cpus, group->cpu);
    int failure = ENODEV;
    for (guint i = 0; i < encodings->len; i++) {
        const Encoding *encoding = &g_array_index(encodings, Encoding, i);
        if (listed && !cpu_list_has(encoding->cpus, group->cpu))
            continue;
        struct perf_event_attr attr = encoding->attr;
        attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        /* A member that joins a running group may not start until the group is next scheduled. */
        attr.disabled = event == 0;
        failure = negotiate_event(&attr, false, TARGET_CPU, group->cpu);
        if (failure != 0)
            continue;
        group->fds[event] = access_open_in_group(&attr, TARGET_CPU, group->cpu, group->fds[0]);
        return group->fds[event] >= 0 ? 0 : errno;
    }
    return failure;
}

/* Returns the leader's errno, or 0. */
static int open_group(const CpuCounts *counts, Group *group)
{
    const int failure = open_member(counts->encodings[0], group, 0);
    for (size_t i = 1; i < counts->count && failure == 0; i++)
        if (counts->support[i] == EVENT_COUNTS)
            open_member(counts->encodings[i], group, i);
    if (failure == 0)
        ioctl(group->fds[0], PERF_EVENT_IOC_ENABLE, 0);
    return failure;
}

CpuCounts *cpu_counts_open(const char *const *names, size_t count, const char *pmu_folder)
{
    access_raise_descriptor_limit();
    CpuCounts *counts = g_new0(CpuCounts, 1);
    counts->count = count;
    counts->groups = g_array_new(false, false, sizeof(Group));
    for (size_t i = 0; i < count; i++) {
        counts->encodings[i] = event_encode(names[i], pmu_folder, NULL);
        counts->support[i] = EVENT_COUNTS;
    }
    EventSupport best = EVENT_UNSUPPORTED;
    g_autoptr(GArray) cpus = sysfs_present_cpus();
    for (guint i = 0; i < cpus->len; i++) {
        Group group = {.cpu = g_array_index(cpus, uint32_t, i), .fds = {-1, -1, -1, -1}};
        const int failure = open_group(counts, &group);
        best = MAX(best, negotiate_support(failure));
        for (size_t event = 1; event < count && group.fds[0] >= 0; event++)
            if (group.fds[event] < 0)
                counts->support[event] = EVENT_UNSUPPORTED;
        g_array_append_val(counts->groups, group);
    }
    for (size_t i = 0; i < count; i++)
        counts->support[i] = MIN(counts->support[i], best);
    return counts;
}

EventSupport cpu_counts_support(const CpuCounts *counts, size_t index)
{
    return counts->support[index];
}

/*
 * False once the CPU has been offline, which breaks up the group and stops its clock for good, even
 * if the CPU came back before we looked.
 */
static bool read_group(const Group *group, GroupReading *reading)
{
    const uint64_t elapsed_ns = clock_now_ns() - group->read_ns;
    if (read(group->fds[0], reading, sizeof *reading) <= 0)
        return false;
    return group->read_ns == 0 ||
           (reading->member_count == group->last.member_count &&
            reading->enabled_ns >= group->last.enabled_ns + elapsed_ns / 4 * 3);
}

static void add_rates(const CpuCounts *counts, const Group *group, const GroupReading *now,
                      double *rates)
{
    const GroupReading *last = &group->last;
    for (size_t i = 0, member = 0; i < counts->count; i++) {
        if (group->fds[i] < 0) {
            rates[i] = NAN;
            continue;
        }
        const RawCount change = {now->values[member] - last->values[member],
                                 now->enabled_ns - last->enabled_ns,
                                 now->running_ns - last->running_ns};
        /* The kernel's own times, so that a read that comes late makes no spike. */
        rates[i] += count_scale(change) * (double)NS_PER_S / (double)change.enabled_ns;
        member++;
    }
}

/* False where the CPU's part is unknown. One that was offline throughout has none. */
static bool poll_group(const CpuCounts *counts, Group *group, double *rates)
{
    GroupReading now = {0};
    const bool was_open = group->fds[0] >= 0;
    if (was_open && !read_group(group, &now))
        close_group(group);
    if (group->fds[0] < 0 && (open_group(counts, group) != 0 || !read_group(group, &now)))
        return !was_open;
    const bool known = group->read_ns != 0;
    if (known)
        add_rates(counts, group, &now, rates);
    group->last = now;
    group->read_ns = clock_now_ns();
    return known;
}

void cpu_counts_read(CpuCounts *counts, double *rates)
{
    for (size_t i = 0; i < counts->count; i++)
        rates[i] = 0;
    bool known = true;
    for (guint i = 0; i < counts->groups->len; i++)
        known &= poll_group(counts, &g_array_index(counts->groups, Group, i), rates);
    for (size_t i = 0; i < counts->count; i++)
        if (!known || counts->support[i] != EVENT_COUNTS)
            rates[i] = NAN;
}

void cpu_counts_free(CpuCounts *counts)
{
    for (guint i = 0; i < counts->groups->len; i++)
        close_group(&g_array_index(counts->groups, Group, i));
    for (size_t i = 0; i < counts->count; i++)
        g_array_unref(counts->encodings[i]);
    g_array_unref(counts->groups);
    g_free(counts);
}

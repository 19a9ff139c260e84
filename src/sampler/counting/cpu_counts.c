/* Counts a few hardware events on every CPU, for the PMU's charts. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "../kernel/fallback.h"
#include "drilltop/base/lock.h"
#include "drilltop/sampler/count.h"
#include "drilltop/sampler/event.h"
#include "drilltop/sampler/sysfs.h"

/* Events that take turns get one every few milliseconds; one that waits this long gets none. */
#define LONGEST_TURN_NS (400 * NS_PER_MS)
/* After this many cycles, every other charted event has surely happened at least once. */
#define CYCLES_TO_EXPECT_ALL 20000000

const char *const cpu_counts_charted[CPU_COUNTS_MAX_EVENTS] = {"cycles", "instructions",
                                                               "cache-misses", "branch-misses"};

/* One event on one CPU. */
typedef struct {
    int fd;        /* or -1 */
    bool borrowed; /* the descriptor is the sampler's */
    EventTotals last;
    uint64_t read_ns; /* just after `last` */
    RawCount change;  /* since the last poll, over all the descriptors that it has had */
    bool incomplete;  /* it began or ended since the last poll */
    uint64_t waited_ns;
} CpuCounter;

typedef struct {
    uint32_t number;
    CpuCounter counters[CPU_COUNTS_MAX_EVENTS];
} CountedCpu;

typedef struct {
    const char *name;
    GArray *encodings;
    EventSupport support;
    bool left_out; /* the PMU can count it, but has no counter free */
    bool starved;  /* since it opened, others have taken every counter of some CPU */
    bool counted;  /* it has been above zero */
} CountedEvent;

struct CpuCounts {
    GMutex lock;
    size_t count;
    CountedEvent events[CPU_COUNTS_MAX_EVENTS];
    GArray *cpus;
    uint64_t first_total; /* of the first event */
};

static CountedCpu *cpu_at(const CpuCounts *counts, guint index)
{
    return &g_array_index(counts->cpus, CountedCpu, index);
}

static CountedCpu *find_cpu(const CpuCounts *counts, uint32_t number)
{
    for (guint i = 0; i < counts->cpus->len; i++)
        if (cpu_at(counts, i)->number == number)
            return cpu_at(counts, i);
    return NULL;
}

/* A descriptor, or -1 with errno set. */
static int open_event(const CountedEvent *event, uint32_t cpu)
{
    const GArray *encodings = event->encodings;
    /* A hybrid CPU's lists leave out cores that were offline; each PMU is asked about those. */
    bool listed = false;
    for (guint i = 0; i < encodings->len; i++)
        listed |= cpu_list_has(g_array_index(encodings, Encoding, i).cpus, cpu);
    int failure = ENODEV;
    for (guint i = 0; i < encodings->len; i++) {
        const Encoding *encoding = &g_array_index(encodings, Encoding, i);
        if (listed && !cpu_list_has(encoding->cpus, cpu))
            continue;
        struct perf_event_attr attr = encoding->attr;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        failure = find_working_event(&attr, 0, false, TARGET_CPU, cpu);
        if (failure == 0)
            return access_open_event(&attr, TARGET_CPU, cpu);
    }
    errno = failure;
    return -1;
}

/*
 * That an event opens says nothing of whether a counter is free: the kernel checks it against an
 * empty PMU. But it schedules the newest event last, so that one runs at once only if all fit.
 */
static bool runs_throughout(int fd)
{
    const EventTotals before = read_event_totals(fd);
    const EventTotals after = read_event_totals(fd);
    return after.running_ns > 0 &&
           after.running_ns - before.running_ns == after.enabled_ns - before.enabled_ns;
}

/* Continues with another descriptor, or with none. */
static void set_descriptor(CpuCounter *counter, int fd, bool borrowed)
{
    counter->incomplete |= (counter->fd < 0) != (fd < 0);
    if (counter->fd >= 0 && !counter->borrowed)
        close(counter->fd);
    counter->fd = fd;
    counter->borrowed = borrowed;
    if (fd >= 0)
        counter->last = read_event_totals(fd);
    counter->read_ns = clock_now_ns();
}

/*
 * Adds what was counted since the last read. An event whose enabled time has fallen behind is
 * closed: its CPU went offline, which stops it for good even if the CPU is back.
 */
static void catch_up(CpuCounter *counter)
{
    if (counter->fd < 0)
        return;
    const uint64_t elapsed_ns = clock_now_ns() - counter->read_ns;
    const EventTotals now = read_event_totals(counter->fd);
    const EventTotals last = counter->last;
    if (now.enabled_ns < last.enabled_ns + elapsed_ns / 4 * 3) {
        set_descriptor(counter, -1, false);
        return;
    }
    counter->change.count += now.count - last.count;
    counter->change.enabled_ns += now.enabled_ns - last.enabled_ns;
    counter->change.running_ns += now.running_ns - last.running_ns;
    counter->last = now;
    counter->read_ns = clock_now_ns();
}

static void stop_counting(CpuCounts *counts, size_t index, bool left_out)
{
    counts->events[index].support = EVENT_UNSUPPORTED;
    counts->events[index].left_out = left_out;
    for (guint i = 0; i < counts->cpus->len; i++)
        set_descriptor(&cpu_at(counts, i)->counters[index], -1, false);
}

static void start_counting(CpuCounts *counts, size_t index)
{
    CountedEvent *event = &counts->events[index];
    for (guint i = 0; i < counts->cpus->len; i++) {
        CountedCpu *cpu = cpu_at(counts, i);
        /* Where the first event does not open, the CPU is offline. */
        if (index > 0 && cpu->counters[0].fd < 0)
            continue;
        const int fd = open_event(event, cpu->number);
        event->support = MAX(event->support, support_from_errno(fd >= 0 ? 0 : errno));
        set_descriptor(&cpu->counters[index], fd, false);
        if (fd >= 0 ? !runs_throughout(fd) : index > 0) {
            stop_counting(counts, index, fd >= 0);
            return;
        }
    }
}

void cpu_counts_add_cpu(CpuCounts *counts, uint32_t cpu)
{
    LOCK_SCOPE(&counts->lock);
    if (find_cpu(counts, cpu) == NULL && !cpu_is_nohz_full(cpu))
        g_array_append_vals(counts->cpus, (&(CountedCpu){cpu, {{-1}, {-1}, {-1}, {-1}}}), 1);
}

CpuCounts *cpu_counts_open(const char *const *names, size_t count, const char *pmu_folder)
{
    access_raise_descriptor_limit();
    CpuCounts *counts = g_new0(CpuCounts, 1);
    g_mutex_init(&counts->lock);
    counts->count = count;
    counts->cpus = g_array_new(false, false, sizeof(CountedCpu));
    g_autoptr(GArray) present = sysfs_present_cpus();
    for (guint i = 0; i < present->len; i++)
        cpu_counts_add_cpu(counts, g_array_index(present, uint32_t, i));
    for (size_t i = 0; i < count; i++) {
        counts->events[i] = (CountedEvent){names[i], event_encode(names[i], pmu_folder, NULL)};
        start_counting(counts, i);
    }
    return counts;
}

EventSupport cpu_counts_support(CpuCounts *counts, size_t index)
{
    LOCK_SCOPE(&counts->lock);
    return counts->events[index].support;
}

char *cpu_counts_problem(CpuCounts *counts, size_t index)
{
    LOCK_SCOPE(&counts->lock);
    const CountedEvent *event = &counts->events[index];
    const char *reason = NULL;
    if (event->left_out)
        reason = "no counter is free; another profiler or the NMI watchdog may hold some";
    else if (event->starved)
        reason = "the PMU's counters are pinned by other events";
    else if (event->support == EVENT_COUNTS && !event->counted &&
             counts->first_total >= CYCLES_TO_EXPECT_ALL)
        reason = "it stays at zero, as when a hypervisor filters the event";
    return reason != NULL ? g_strdup_printf("%s is not counted: %s", event->name, reason) : NULL;
}

/* For how many of the events, in their order, the CPU has a second counter. */
static size_t count_spare(const CpuCounts *counts, uint32_t cpu, size_t most)
{
    int fds[CPU_COUNTS_MAX_EVENTS];
    size_t spare = 0;
    bool fits = true;
    size_t tried = 0;
    for (; fits && tried < most; tried++) {
        const CountedEvent *event = &counts->events[tried];
        fds[tried] = event->support == EVENT_COUNTS ? open_event(event, cpu) : -1;
        fits = fds[tried] < 0 || runs_throughout(fds[tried]);
        spare += fits;
    }
    while (tried-- > 0)
        if (fds[tried] >= 0)
            close(fds[tried]);
    return spare;
}

size_t cpu_counts_make_room(CpuCounts *counts)
{
    LOCK_SCOPE(&counts->lock);
    size_t spare = counts->count;
    for (guint i = 0; i < counts->cpus->len; i++)
        spare = count_spare(counts, cpu_at(counts, i)->number, spare);
    for (size_t i = counts->count; spare == 0 && i-- > 0;) {
        if (counts->events[i].support == EVENT_COUNTS) {
            stop_counting(counts, i, true);
            spare = 1;
        }
    }
    return spare;
}

/* NULL unless the event is counted on that CPU. */
static CpuCounter *find_counter(const CpuCounts *counts, const char *name, uint32_t cpu,
                                size_t *index)
{
    CountedCpu *found = find_cpu(counts, cpu);
    for (*index = 0; found != NULL && *index < counts->count; ++*index) {
        const CountedEvent *event = &counts->events[*index];
        if (event->support == EVENT_COUNTS && g_ascii_strcasecmp(event->name, name) == 0)
            return &found->counters[*index];
    }
    return NULL;
}

void cpu_counts_borrow(CpuCounts *counts, const char *name, uint32_t cpu, int fd)
{
    LOCK_SCOPE(&counts->lock);
    size_t index;
    CpuCounter *counter = find_counter(counts, name, cpu, &index);
    if (counter == NULL || counter->borrowed)
        return;
    catch_up(counter);
    set_descriptor(counter, fd, true);
}

void cpu_counts_give_back(CpuCounts *counts, const char *name, uint32_t cpu, int fd)
{
    LOCK_SCOPE(&counts->lock);
    size_t index;
    CpuCounter *counter = find_counter(counts, name, cpu, &index);
    if (counter == NULL || counter->fd != fd)
        return;
    catch_up(counter);
    set_descriptor(counter, open_event(&counts->events[index], cpu), false);
}

/* The count a second on one CPU. NaN where it is unknown, and 0 if it was offline throughout. */
static double poll_counter(CpuCounts *counts, CountedCpu *cpu, size_t index)
{
    CountedEvent *event = &counts->events[index];
    CpuCounter *counter = &cpu->counters[index];
    catch_up(counter);
    if (counter->fd < 0 && (index == 0 || cpu->counters[0].fd >= 0))
        set_descriptor(counter, open_event(event, cpu->number), false);
    const RawCount change = counter->change;
    const bool incomplete = counter->incomplete;
    counter->change = (RawCount){0};
    counter->incomplete = false;

    counter->waited_ns = change.running_ns > 0 ? 0 : counter->waited_ns + change.enabled_ns;
    event->starved |= counter->waited_ns >= LONGEST_TURN_NS;
    event->counted |= change.count > 0;
    counts->first_total += index == 0 ? change.count : 0;
    if (incomplete || counter->fd < 0)
        return incomplete ? NAN : 0;
    /* The kernel's own times, so that a read that comes late makes no spike. */
    return count_scale(change) * (double)NS_PER_S / (double)change.enabled_ns;
}

void cpu_counts_read(CpuCounts *counts, double *rates)
{
    LOCK_SCOPE(&counts->lock);
    for (size_t i = 0; i < counts->count; i++)
        rates[i] = 0;
    /* CPU by CPU, so that an idle one is woken once and a ratio compares the same moments. */
    for (guint cpu = 0; cpu < counts->cpus->len; cpu++)
        for (size_t i = 0; i < counts->count; i++)
            if (counts->events[i].support == EVENT_COUNTS)
                rates[i] += poll_counter(counts, cpu_at(counts, cpu), i);
    for (size_t i = 0; i < counts->count; i++)
        if (counts->events[i].support != EVENT_COUNTS || !counts->events[i].counted)
            rates[i] = NAN;
}

void cpu_counts_free(CpuCounts *counts)
{
    for (size_t i = 0; i < counts->count; i++) {
        stop_counting(counts, i, false);
        g_array_unref(counts->events[i].encodings);
    }
    g_array_unref(counts->cpus);
    g_mutex_clear(&counts->lock);
    g_free(counts);
}

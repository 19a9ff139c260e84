/* Counting on a made-up PMU, which has a set number of counters and may filter an event. */
#include <dlfcn.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/sampler/count.h"
#include "drilltop/sampler/event.h"
#include "sampler/kernel/access.h"

#define READINGS 64
#define NOTHING_FILTERED UINT64_MAX
/* Each reading comes this much later than the last, and an event counts once a nanosecond. */
#define STEP_NS (100 * NS_PER_S)

typedef struct {
    int fd;
    ino_t inode;
    int cpu;
} Opened;

static struct {
    uint32_t free_counters;
    uint64_t filtered;
    uint32_t running_readings; /* after so many, others have pinned every counter */
    GArray *opened;
} pmu;

static uint32_t counters_in_use(int cpu)
{
    uint32_t count = 0;
    for (guint i = 0; i < pmu.opened->len; i++) {
        const Opened *event = &g_array_index(pmu.opened, Opened, i);
        struct stat status;
        count +=
            event->cpu == cpu && fstat(event->fd, &status) == 0 && status.st_ino == event->inode;
    }
    return count;
}

/* As with the kernel, it opens whether or not a counter is free. A file holds its readings. */
static int open_made_up_event(const struct perf_event_attr *attr, int cpu)
{
    const bool runs = counters_in_use(cpu) < pmu.free_counters;
    const int fd = memfd_create("event", 0);
    for (uint64_t i = 1; i <= READINGS; i++) {
        const uint64_t running_ns = runs ? MIN(i, pmu.running_readings) * STEP_NS : 0;
        const EventTotals totals = {attr->config == pmu.filtered ? 0 : running_ns, i * STEP_NS,
                                    running_ns};
        assert_int_equal(write(fd, &totals, sizeof totals), sizeof totals);
    }
    lseek(fd, 0, SEEK_SET);
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    g_array_append_vals(pmu.opened, &(Opened){fd, status.st_ino, cpu}, 1);
    return fd;
}

/* Takes the place of the C library's. */
long syscall(long number, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    va_list list;
    va_start(list, number);
    void *words[6];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = va_arg(list, void *);
    va_end(list);
    if (number == SYS_perf_event_open)
        return open_made_up_event(words[0], GPOINTER_TO_INT(words[2]));
    long (*real)(long, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static CpuCounts *open_on_pmu(uint32_t free_counters, uint64_t filtered, uint32_t running_readings)
{
    g_clear_pointer(&pmu.opened, g_array_unref);
    pmu.opened = g_array_new(false, false, sizeof(Opened));
    pmu.free_counters = free_counters;
    pmu.filtered = filtered;
    pmu.running_readings = running_readings;
    return cpu_counts_open(cpu_counts_charted, CPU_COUNTS_MAX_EVENTS, "/nonexistent");
}

static void assert_problem(CpuCounts *counts, size_t index, const char *words)
{
    g_autofree char *problem = cpu_counts_problem(counts, index);
    assert_true(words == NULL ? problem == NULL : problem != NULL && strstr(problem, words));
}

static void read_twice(CpuCounts *counts, double *rates)
{
    cpu_counts_read(counts, rates);
    cpu_counts_read(counts, rates);
}

static void no_more_events_are_counted_than_fit(G_GNUC_UNUSED void **state)
{
    for (uint32_t free_counters = 0; free_counters <= 6; free_counters++) {
        g_autoptr(CpuCounts) counts = open_on_pmu(free_counters, NOTHING_FILTERED, READINGS);
        assert_int_equal(counters_in_use(0), MIN(free_counters, 4));
        double rates[CPU_COUNTS_MAX_EVENTS];
        read_twice(counts, rates);
        for (size_t i = 0; i < CPU_COUNTS_MAX_EVENTS; i++) {
            assert_int_equal(rates[i] > 0, i < free_counters);
            /* Without cycles the others are not tried, and one notice is enough. */
            const bool said = i >= free_counters && (free_counters > 0 || i == 0);
            assert_problem(counts, i, said ? "no counter is free" : NULL);
        }
    }
}

static void a_sampled_event_takes_no_second_counter(G_GNUC_UNUSED void **state)
{
    g_autoptr(CpuCounts) counts = open_on_pmu(5, NOTHING_FILTERED, READINGS);
    double expected[CPU_COUNTS_MAX_EVENTS];
    double rates[CPU_COUNTS_MAX_EVENTS];
    read_twice(counts, expected);
    const int fd = open_made_up_event(&(struct perf_event_attr){0}, 0);
    cpu_counts_borrow(counts, "instructions", 0, fd);
    assert_int_equal(counters_in_use(0), 4);
    cpu_counts_read(counts, rates);
    assert_true(rates[1] == expected[1]);

    cpu_counts_give_back(counts, "instructions", 0, fd);
    assert_int_equal(close(fd), 0);
    cpu_counts_read(counts, rates);
    assert_true(rates[1] == expected[1]);
}

static void a_scope_with_events_of_its_own_gets_what_is_left(G_GNUC_UNUSED void **state)
{
    for (uint32_t free_counters = 2; free_counters <= 9; free_counters++) {
        g_autoptr(CpuCounts) counts = open_on_pmu(free_counters, NOTHING_FILTERED, READINGS);
        const size_t room = cpu_counts_make_room(counts);
        assert_true(room >= 1);
        assert_int_equal(counters_in_use(0) + room, MIN(free_counters, 8));
    }
}

static void a_filtered_event_is_a_gap_and_not_zero(G_GNUC_UNUSED void **state)
{
    g_autoptr(CpuCounts) counts = open_on_pmu(4, PERF_COUNT_HW_CACHE_MISSES, READINGS);
    double rates[CPU_COUNTS_MAX_EVENTS];
    read_twice(counts, rates);
    assert_true(rates[1] > 0 && isnan(rates[2]) && rates[3] > 0);
    assert_problem(counts, 1, NULL);
    assert_problem(counts, 2, "cache-misses is not counted: it stays at zero");
}

static void counters_that_are_taken_later_are_told_of(G_GNUC_UNUSED void **state)
{
    g_autoptr(CpuCounts) counts = open_on_pmu(4, NOTHING_FILTERED, 4);
    double rates[CPU_COUNTS_MAX_EVENTS];
    read_twice(counts, rates);
    assert_true(isnan(rates[0]));
    assert_problem(counts, 0, "pinned by other events");
}

static void stat_calls_a_filtered_event_unsupported(G_GNUC_UNUSED void **state)
{
    cpu_counts_free(open_on_pmu(4, PERF_COUNT_HW_CACHE_MISSES, READINGS));
    g_autoptr(TaskCounts) counts =
        task_counts_open((const char *[]){"cycles,cache-misses", NULL}, 0, NULL);
    size_t count;
    const EventCount *events = task_counts_read(counts, &count);
    assert_true(events[0].support == EVENT_COUNTS && events[0].count > 0);
    assert_true(events[1].support == EVENT_UNSUPPORTED && isnan(events[1].count));
}

static void cache_misses_are_named_by_their_level(G_GNUC_UNUSED void **state)
{
    assert_string_equal(event_cache_level("vendor_id\t: GenuineIntel\n"), "LLC");
    assert_string_equal(event_cache_level("vendor_id\t: AuthenticAMD\n"), "L2");
    assert_string_equal(event_cache_level("vendor_id\t: HygonGenuine\n"), "L2");
    assert_string_equal(event_cache_level("processor\t: 0\nCPU implementer\t: 0x41\n"), "L1D");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_more_events_are_counted_than_fit),
        cmocka_unit_test(a_sampled_event_takes_no_second_counter),
        cmocka_unit_test(a_scope_with_events_of_its_own_gets_what_is_left),
        cmocka_unit_test(a_filtered_event_is_a_gap_and_not_zero),
        cmocka_unit_test(counters_that_are_taken_later_are_told_of),
        cmocka_unit_test(stat_calls_a_filtered_event_unsupported),
        cmocka_unit_test(cache_misses_are_named_by_their_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

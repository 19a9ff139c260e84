#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/sampler/catalog.h"
#include "drilltop/sampler/count.h"
#include "drilltop/sampler/event.h"
#include "drilltop/sampler/multiplex.h"
#include "mock_folder.h"

static void counts_scale_by_their_share_of_time(G_GNUC_UNUSED void **state)
{
    assert_true(count_scale((RawCount){1000, 400, 400}) == 1000);
    assert_true(count_scale((RawCount){1000, 400, 100}) == 4000);
    assert_true(count_scale((RawCount){0, 400, 100}) == 0);
    assert_true(isnan(count_scale((RawCount){0, 400, 0})));
    /* The parts of a hybrid CPU can add up to a little more than the whole. */
    assert_true(count_scale((RawCount){1000, 400, 401}) == 1000);
    /* Count times time is far beyond 64 bits. */
    assert_true(count_scale((RawCount){UINT64_C(1) << 50, UINT64_C(1) << 46, UINT64_C(1) << 45}) ==
                0x1p51);
}

/* Through the decoder, as the kernel lays a sample out. */
static uint64_t weigh(MultiplexScaling *turns, uint32_t cpu, uint64_t enabled_ns,
                      uint64_t running_ns)
{
    const RecordSource source = {.attr = {
                                     .sample_period = 1000,
                                     .sample_type = PERF_SAMPLE_CPU | PERF_SAMPLE_READ,
                                     .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                    PERF_FORMAT_TOTAL_TIME_RUNNING |
                                                    PERF_FORMAT_LOST,
                                 }};
    const struct {
        struct perf_event_header header;
        uint64_t cpu, count, enabled_ns, running_ns, lost;
    } bytes = {{PERF_RECORD_SAMPLE, 0, sizeof bytes}, cpu, 77, enabled_ns, running_ns, 0};
    Record record;
    assert_true(record_decode(&source.attr, &bytes, sizeof bytes, &record));
    return multiplex_scale(turns, &source, &record);
}

static void samples_make_up_for_missed_turns(G_GNUC_UNUSED void **state)
{
    MultiplexScaling turns = {0};
    assert_int_equal(weigh(&turns, 0, 5000, 5000), 1000);
    assert_int_equal(weigh(&turns, 1, 300, 100), 3000);
    assert_int_equal(weigh(&turns, 0, 5200, 5100), 2000);
    assert_int_equal(weigh(&turns, 0, 5300, 5200), 1000);
    assert_int_equal(weigh(&turns, 0, 5300, 5200), 1000);
    assert_int_equal(weigh(&turns, 0, 40, 10), 4000);
    multiplex_clear(&turns);
}

/* Software events take the same path as a PMU's; no CPU can store to its instruction cache. */
static void every_cpu_is_counted(G_GNUC_UNUSED void **state)
{
    enum {
        PAGES = 2000
    };
    const char *const names[] = {"cpu-clock", "L1-icache-store-misses", "page-faults"};
    g_autoptr(CpuCounts) counts = cpu_counts_open(names, 3, EVENT_PMU_FOLDER);
    if (cpu_counts_support(counts, 0) != EVENT_COUNTS) {
        print_message("counting on every CPU needs privilege\n");
        skip();
    }
    assert_int_equal(cpu_counts_support(counts, 1), EVENT_UNSUPPORTED);
    double rates[3];
    const uint64_t before_ns = clock_now_ns();
    cpu_counts_read(counts, rates);
    assert_true(isnan(rates[0]) && isnan(rates[2]));

    for (int i = 0; i < PAGES; i++) {
        volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        munmap((void *)page, 1);
    }
    cpu_counts_read(counts, rates);
    const double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
    const double length_s = (double)(clock_now_ns() - before_ns) / 1e9;
    assert_true(fabs(rates[0] / cpus / 1e9 - 1) < 0.1);
    assert_true(isnan(rates[1]));
    assert_true(rates[2] * length_s >= PAGES);
}

static void without_its_leader_a_group_has_nothing(G_GNUC_UNUSED void **state)
{
    const char *const names[] = {"L1-icache-store-misses", "page-faults"};
    g_autoptr(CpuCounts) counts = cpu_counts_open(names, 2, EVENT_PMU_FOLDER);
    assert_true(cpu_counts_support(counts, 1) < EVENT_COUNTS);
}

static void sysfs_events_are_listed_with_their_units(void **state)
{
    mock_folder_put(*state, "power/type", "4242");
    mock_folder_put(*state, "power/format/event", "config:0-7");
    mock_folder_put(*state, "power/events/energy-pkg", "event=0x02");
    mock_folder_put(*state, "power/events/energy-pkg.unit", "Joules");
    mock_folder_put(*state, "power/events/energy-pkg.scale", "2.3e-10");
    g_autoptr(GArray) events = event_catalog("POWER/*", *state);
    assert_int_equal(events->len, 1);
    const EventInfo *event = &g_array_index(events, EventInfo, 0);
    assert_string_equal(event->name, "power/energy-pkg/");
    assert_string_equal(event->description, "event=0x02; a count is 2.3e-10 Joules");
    assert_string_equal(event->encoding, "type=4242,config=0x2");
    assert_true(event->support < EVENT_COUNTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_scale_by_their_share_of_time),
        cmocka_unit_test(samples_make_up_for_missed_turns),
        cmocka_unit_test(every_cpu_is_counted),
        cmocka_unit_test(without_its_leader_a_group_has_nothing),
        WITH_FOLDER(sysfs_events_are_listed_with_their_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

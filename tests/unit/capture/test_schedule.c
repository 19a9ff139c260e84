#include <glib.h>

#include "capture/schedule.h"
#include "check.h"
#include "drilltop/base/clock.h"

#define START_NS (1000 * NS_PER_S)
#define AT(ms) (START_NS + (ms)*NS_PER_MS)

static void test_late_wakes_cause_no_drift(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Schedule schedule = schedule_new(START_NS, 250 * NS_PER_MS, 0, false);
    for (uint64_t polls = 0; polls < 10000;) {
        const uint64_t late_ns = (uint64_t)g_rand_int_range(random, 0, 50000000);
        const uint64_t now_ns = schedule_wake_ns(&schedule) + late_ns;
        if (!schedule_advance(&schedule, MAX(now_ns, START_NS)).poll)
            continue;
        polls++;
        assert_in_range(now_ns, AT(250 * polls), AT(250 * polls + 50));
    }
}

static void test_missed_ticks_are_skipped(G_GNUC_UNUSED void **state)
{
    Schedule schedule = schedule_new(START_NS, 250 * NS_PER_MS, 0, false);
    assert_true(schedule_advance(&schedule, AT(60010)).poll);
    assert_int_equal(schedule_wake_ns(&schedule), AT(60250));
    assert_true(schedule_advance(&schedule, AT(70240)).poll);
    assert_int_equal(schedule_wake_ns(&schedule), AT(70500));
}

static void test_a_poll_that_was_held_up_leaves_no_sliver(G_GNUC_UNUSED void **state)
{
    Schedule schedule = schedule_new(START_NS, 250 * NS_PER_MS, 0, false);
    assert_true(schedule_advance(&schedule, AT(250)).poll);
    schedule_note_poll(&schedule, AT(990));
    assert_false(schedule_advance(&schedule, AT(1000)).poll);
    assert_true(schedule_advance(&schedule, AT(1250)).poll);
}

/* The shortest and the longest time between flushes, once the run is under way. */
static void check_flushes(uint64_t interval_ms, bool live, uint64_t least_ms, uint64_t most_ms)
{
    Schedule schedule = schedule_new(START_NS, interval_ms * NS_PER_MS, 0, live);
    assert_true(schedule_advance(&schedule, START_NS).flush);
    uint64_t flushed_ns = START_NS;
    for (uint64_t now_ns = START_NS; now_ns < AT(20000);) {
        now_ns = schedule_wake_ns(&schedule);
        if (!schedule_advance(&schedule, now_ns).flush)
            continue;
        if (now_ns > AT(2000))
            assert_in_range(now_ns - flushed_ns, least_ms * NS_PER_MS, most_ms * NS_PER_MS);
        flushed_ns = now_ns;
    }
    assert_true(flushed_ns >= AT(19000));
}

static void test_flushes(G_GNUC_UNUSED void **state)
{
    check_flushes(10, true, 100, 100);
    check_flushes(250, true, 250, 500);
    check_flushes(5000, true, 100, 1000);
    check_flushes(10, false, 1000, 1000);
    check_flushes(700, false, 1000, 1000);
    check_flushes(3600000, false, 1000, 1000);
}

static void test_a_watcher_gets_an_early_point(G_GNUC_UNUSED void **state)
{
    Schedule schedule = schedule_new(START_NS, 5 * NS_PER_S, 0, true);
    schedule_advance(&schedule, START_NS);
    assert_in_range(schedule_wake_ns(&schedule), AT(20), AT(100));
    const DueActions due = schedule_advance(&schedule, schedule_wake_ns(&schedule));
    assert_true(due.poll && due.flush);
    assert_int_equal(schedule.next_poll_ns, AT(5000));
}

static void test_the_end_comes_once_and_leaves_no_sliver(G_GNUC_UNUSED void **state)
{
    Schedule schedule = schedule_new(START_NS, 250 * NS_PER_MS, 500 * NS_PER_MS, false);
    assert_false(schedule_advance(&schedule, AT(250)).end);
    assert_int_equal(schedule_last_poll_ns(&schedule), AT(300));
    DueActions due = schedule_advance(&schedule, AT(500));
    assert_true(due.end && !due.poll);
    due = schedule_advance(&schedule, schedule_wake_ns(&schedule));
    assert_true(!due.end && due.poll);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_late_wakes_cause_no_drift),
        cmocka_unit_test(test_missed_ticks_are_skipped),
        cmocka_unit_test(test_a_poll_that_was_held_up_leaves_no_sliver),
        cmocka_unit_test(test_flushes),
        cmocka_unit_test(test_a_watcher_gets_an_early_point),
        cmocka_unit_test(test_the_end_comes_once_and_leaves_no_sliver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

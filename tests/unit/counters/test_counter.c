#include <glib.h>
#include <math.h>

#include "check.h"
#include "counters/common/counter.h"
#include "drilltop/base/clock.h"

#define GAP (-1)

typedef struct {
    uint64_t value;
    int64_t rate;
} Step;

static void check_steps(const Step *steps, size_t count)
{
    KernelCounter counter = {0};
    for (size_t i = 0; i < count; i++) {
        const double rate = counter_rate(&counter, steps[i].value, (i + 1) * NS_PER_S, 1e6);
        assert_int_equal(isnan(rate) ? GAP : llround(rate), steps[i].rate);
    }
}

#define CHECK_STEPS(...) \
    check_steps((Step[]){__VA_ARGS__}, sizeof((Step[]){__VA_ARGS__}) / sizeof(Step))

static void test_the_first_value_is_only_a_baseline(G_GNUC_UNUSED void **state)
{
    CHECK_STEPS({5000, GAP}, {5000, 0}, {5070, 70});
}

static void test_a_wrap_is_one_gap(G_GNUC_UNUSED void **state)
{
    CHECK_STEPS({UINT32_MAX - 10, GAP}, {20, GAP}, {50, 30});
    CHECK_STEPS({UINT64_MAX - 10, GAP}, {UINT64_MAX - 3, 7}, {20, GAP}, {50, 30});
}

static void test_passing_32_bits_is_no_wrap(G_GNUC_UNUSED void **state)
{
    CHECK_STEPS({UINT32_MAX - 10, GAP}, {UINT64_C(1) << 32, 11});
}

static void test_rates_resume_after_a_reset(G_GNUC_UNUSED void **state)
{
    CHECK_STEPS({900, GAP}, {0, GAP}, {400, 400}, {1000, 600});
}

static void test_a_false_zero_gives_no_spike(G_GNUC_UNUSED void **state)
{
    CHECK_STEPS({900000, GAP}, {0, GAP}, {0, 0}, {900030, GAP}, {900040, 10});
}

static void test_an_impossible_leap_is_a_gap(G_GNUC_UNUSED void **state)
{
    CHECK_STEPS({10, GAP}, {5000010, GAP}, {5000040, 30});
    CHECK_STEPS({10, GAP}, {UINT64_MAX, GAP}, {50, GAP}, {70, 20});
}

static void test_a_missed_poll_does_not_double_the_rate(G_GNUC_UNUSED void **state)
{
    KernelCounter counter = {0};
    counter_rate(&counter, 0, NS_PER_S, 1e6);
    assert_int_equal(llround(counter_rate(&counter, 200, 3 * NS_PER_S, 1e6)), 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_first_value_is_only_a_baseline),
        cmocka_unit_test(test_a_wrap_is_one_gap),
        cmocka_unit_test(test_passing_32_bits_is_no_wrap),
        cmocka_unit_test(test_rates_resume_after_a_reset),
        cmocka_unit_test(test_a_false_zero_gives_no_spike),
        cmocka_unit_test(test_an_impossible_leap_is_a_gap),
        cmocka_unit_test(test_a_missed_poll_does_not_double_the_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

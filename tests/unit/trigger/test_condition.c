#include <math.h>

#include "check.h"
#include "drilltop/base/clock.h"
#include "drilltop/base/error.h"
#include "drilltop/trigger/condition.h"

static void values_are_read_as_people_type_them(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *value;
        Unit unit;
        double limit; /* NaN where the unit does not fit */
    } cases[] = {
        {"8", UNIT_COUNT, 8},
        {"-.5", UNIT_CELSIUS, -0.5},
        {"10,000", UNIT_PER_SECOND, 1e4},
        {"1e6", UNIT_PER_SECOND, 1e6},
        {"50k/s", UNIT_PER_SECOND, 5e4},
        {"2M", UNIT_PER_SECOND, 2e6},
        {"8G", UNIT_BYTES, 0x8p30},
        {"1.5 gib", UNIT_BYTES, 0x3p29},
        {"100 MB/s", UNIT_BYTES_PER_SECOND, 100 * 0x1p20},
        {"100M", UNIT_BYTES_PER_SECOND, 100 * 0x1p20},
        {"90%", UNIT_PERCENT, 90},
        {"90 %", UNIT_PERCENT, 90},
        {"80°C", UNIT_CELSIUS, 80},
        {"80 c", UNIT_CELSIUS, 80},
        {"212°F", UNIT_CELSIUS, 100},
        {"0.5s", UNIT_MILLISECONDS, 500},
        {"250µs", UNIT_MILLISECONDS, 0.25},
        {"20", UNIT_MILLISECONDS, 20},
        {"1.2GHz", UNIT_MEGAHERTZ, 1200},
        {"500 RPM", UNIT_RPM, 500},
        {"1100mV", UNIT_VOLTS, 1.1},
        {"Critical", UNIT_CELSIUS, 100},
        {"low", UNIT_CELSIUS, NAN},
        {"8G", UNIT_PERCENT, NAN},
        {"80°C", UNIT_RPM, NAN},
        {"90%", UNIT_BYTES, NAN},
        {"1M/s", UNIT_BYTES, NAN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("m >= ", cases[i].value, " for 2s", NULL);
        g_autoptr(Condition) condition = condition_parse(text, NULL);
        assert_non_null(condition);
        const Metric metric = {"m", "", "", cases[i].unit, 0, 0, 80, 100};
        Threshold threshold;
        assert_int_equal(condition_threshold(condition, &metric, &threshold),
                         !isnan(cases[i].limit));
        if (isnan(cases[i].limit))
            continue;
        assert_true(condition_holds(condition, cases[i].limit, threshold.limit));
        assert_false(condition_holds(condition, cases[i].limit - 0.001, threshold.limit));
    }
}

static void each_sign_compares_and_a_gap_never_holds(G_GNUC_UNUSED void **state)
{
    /* Whether it holds below, at and above the limit. */
    static const char *const cases[][2] = {
        {"a>1", "--+"},    {"a >= 1", "-++"}, {"a≥1", "-++"},    {" a\t< 1\r\n", "+--"},
        {"a <= 1", "++-"}, {"a = 1", "-+-"},  {"a == 1", "-+-"}, {"a != 1", "+-+"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Condition) condition = condition_parse(cases[i][0], NULL);
        assert_string_equal(condition->metric, "a");
        assert_int_equal(condition->hold_ns, 0);
        for (int value = 0; value < 3; value++)
            assert_int_equal(condition_holds(condition, value, 1), cases[i][1][value] == '+');
        assert_false(condition_holds(condition, NAN, 1));
    }
}

static void names_match_as_sensors_prints_them(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"sensor.coretemp-isa-0000.Core 0 > 1 FOR 1m30s", "sensor.coretemp-isa-0000.Core_0",
         "sensor.coretemp-isa-0000.Core_01"},
        {"sensor.*.+3.3v < 1 for 90", "sensor.nct6775-isa-0290.+3_3V", "sensor.x.+5V"},
        {"sensor.x.a>b for c>1 for 1.5 min", "sensor.x.a>b_for_c", "sensor.x.a"},
        {"cpu.*.busy>1 for 90s", "cpu.12.busy", "cpu.busy"},
        {"cgroup.a\\x2d[1].throttled>1 for 90s", "cgroup.a\\x2d[1].throttled", "cgroup.\xff"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Condition) condition = condition_parse(cases[i][0], NULL);
        assert_true(condition_matches(condition, cases[i][1]));
        assert_false(condition_matches(condition, cases[i][2]));
        assert_int_equal(condition->hold_ns, 90 * NS_PER_S);
    }
}

static void mistakes_name_their_cause(G_GNUC_UNUSED void **state)
{
    g_autofree char *huge = g_strnfill(CONDITION_MAX_BYTES + 1, 'a');
    const char *const cases[][2] = {
        {"", "does not compare"},
        {"cpu.busy", "in quotes"},
        {"> 8", "does not compare"},
        {"cpu.busy >", "does not compare"},
        {"cpu.busy => 8", "no comparison"},
        {"cpu.busy > lots", "not a value"},
        {"cpu.busy > nan", "not a value"},
        {"cpu.busy > 1e999", "not a value"},
        {"cpu.busy > 1,5", "not a value"},
        {"cpu.busy > 0,125", "not a value"},
        {"cpu.busy > -", "not a value"},
        {"cpu.busy > 8 2s", "follows 'for'"},
        {"cpu.busy > 8 furlongs", "no unit"},
        {"cpu.busy > 8 for", "not a length of time"},
        {"cpu.busy > 8 for ever", "not a length of time"},
        {"a > 1 and b < 2", "two comparisons"},
        {"a > 80\xb0", "UTF-8"},
        {huge, "at most"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(condition_parse(cases[i][0], &error));
        assert_int_equal(error->code, ERROR_USAGE);
        if (strstr(error->message, cases[i][1]) == NULL)
            fail_msg("%s: %s", cases[i][0], error->message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(each_sign_compares_and_a_gap_never_holds),
        cmocka_unit_test(names_match_as_sensors_prints_them),
        cmocka_unit_test(mistakes_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

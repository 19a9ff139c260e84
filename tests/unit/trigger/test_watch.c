/* A script is one character for each interval of 250 ms: a digit is a value, and a space a gap. */
#include <math.h>

#include "check.h"
#include "store/script.h"
#include "trigger/watch.h"

static const Metric QUEUE = {"sched.run_queue", "", "cpu", UNIT_COUNT};
static const Metric HEAT = {"sensor.a.Core_0", "", "cpu", UNIT_CELSIUS, 1, 0, 5, 7};
static const Metric OTHER_HEAT = {"sensor.b.temp1", "", "cpu", UNIT_CELSIUS};
static const Metric FAN = {"sensor.a.fan1", "", "cpu", UNIT_RPM};
static const Metric USED = {"mem.used", "", "cpu", UNIT_BYTES};
static const Metric AVAILABLE = {"mem.available", "", "cpu", UNIT_BYTES};

typedef struct {
    const char *condition;
    uint64_t cooldown_ms;
    const Metric *metrics[2];
    const char *values[2]; /* in the first, `-` is an interval that never came */
    const char *firings;   /* the number of the metric, below the intervals where it fires */
} Case;

/* Polls come a little early or late. */
static TimeRange interval_at(size_t index)
{
    return (TimeRange){script_ns(index * 250) + index % 3 * NS_PER_MS,
                       script_ns(index * 250 + 250) + (index + 1) % 3 * NS_PER_MS};
}

static char *play(const Case *test, size_t intervals_per_chunk)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    g_autoptr(Condition) condition = condition_parse(test->condition, NULL);
    g_autoptr(Watch) watch =
        watch_new(condition, (WatchTimes){0, 0, test->cooldown_ms * NS_PER_MS});
    const size_t length = strlen(test->values[0]);
    char *firings = g_strnfill(length, '.');
    for (size_t i = 0; i < length; i++) {
        Reading readings[2];
        size_t count = 0;
        for (size_t metric = 0; metric < 2 && test->metrics[metric] != NULL; metric++)
            if (g_ascii_isdigit(test->values[metric][i]))
                readings[count++] = (Reading){test->metrics[metric], test->values[metric][i] - '0'};
        if (test->values[0][i] != '-')
            writer_add_readings(script->writer, interval_at(i), readings, count);
        if ((i + 1) % intervals_per_chunk != 0 && i + 1 < length)
            continue;
        writer_flush(script->writer);
        for (Firing firing; watch_advance(watch, script->store, &firing);)
            firings[(firing.time_ns - SCRIPT_START_NS) / (250 * NS_PER_MS) - 1] =
                strcmp(firing.metric->name, test->metrics[0]->name) == 0 ? '0' : '1';
    }
    return firings;
}

static void it_fires_once_for_each_episode(G_GNUC_UNUSED void **state)
{
    /* clang-format off */
    static const Case cases[] = {
        {"sched.run_queue > 8", 0, {&QUEUE},
         {"1891999999919"},
          "..0.0.......0"},
        {"sched.run_queue > 8 for 1s", 0, {&QUEUE},
         {"99919999999919999"},
          ".......0........0"},
        /* A gap neither holds nor counts as a recovery. */
        {"sched.run_queue < 1", 0, {&QUEUE},
         {"5   5500  005 0"},
          "......0.......0"},
        {"sched.run_queue > 8 for 1s", 0, {&QUEUE},
         {"999 999--9999"},
          "............0"},
        /* Flapping waits for the cooldown, and so does an episode that begins in it. */
        {"sched.run_queue > 8", 1400, {&QUEUE},
         {"91919191999999999999"},
          "0.....0.....0......."},
        /* A stuck sensor neither fires again nor hides another, which appears late. */
        {"sensor.* > 5°C", 400, {&HEAT, &OTHER_HEAT},
         {"19999999999",
          "     11999 "},
          ".0.....1..."},
        {"sensor.* > 5°C", 400, {&HEAT, &OTHER_HEAT},
         {"1999999", "1999999"},
          ".0....."},
        {"sensor.* > 5°C", 0, {&FAN, &HEAT},
         {"9999", "1161"},
          "..1."},
        {"sensor.* >= critical", 0, {&OTHER_HEAT, &HEAT},
         {"9999", "5675"},
          "..1."},
        {"mem.used > 75%", 0, {&USED, &AVAILABLE},
         {"3694", "12 1"},
          "...0"},
    };
    /* clang-format on */
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (size_t per_chunk = 1; per_chunk <= 16; per_chunk *= 4) {
            g_autofree char *firings = play(&cases[i], per_chunk);
            assert_string_equal(firings, cases[i].firings);
        }
    }
}

static void the_window_starts_before_the_condition_did(G_GNUC_UNUSED void **state)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    for (uint64_t second = 0; second < 30; second++)
        writer_add_readings(script->writer, script_range(second * 1000, second * 1000 + 1000),
                            &(Reading){&QUEUE, (double)second}, 1);
    writer_flush(script->writer);
    g_autoptr(Condition) condition = condition_parse("sched.run_queue >= 20 for 2s", NULL);
    g_autoptr(Watch) watch = watch_new(condition, (WatchTimes){5 * NS_PER_S, 3 * NS_PER_S});
    Firing firing;
    assert_true(watch_advance(watch, script->store, &firing));
    assert_true(firing.value == 21);
    assert_int_equal(firing.time_ns, script_ns(22000));
    assert_int_equal(firing.window.from_ns, script_ns(15000));
    assert_int_equal(firing.window.to_ns, script_ns(25000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fires_once_for_each_episode),
        cmocka_unit_test(the_window_starts_before_the_condition_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

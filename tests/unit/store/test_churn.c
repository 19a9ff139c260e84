/* Metrics and notices that come and go. */
#include <math.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/query/save.h"
#include "script.h"

#define ROOMY (UINT64_C(1) << 30)

static const Metric BUSY = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1, 0, 0, 0};

/* One interval with cpu.busy and `count` interfaces from net.N.rx on, all with the same value. */
static void add_interval(const Script *script, uint64_t tick, uint32_t first, uint32_t count,
                         double value)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    g_autofree Metric *metrics = g_new(Metric, count);
    g_autofree Reading *readings = g_new(Reading, count + 1);
    readings[0] = (Reading){&BUSY, 1};
    for (uint32_t i = 0; i < count; i++) {
        char name[32];
        g_snprintf(name, sizeof name, "net.%u.rx", first + i);
        metrics[i] = (Metric){g_string_chunk_insert(names, name), "", "cpu", UNIT_BYTES};
        readings[i + 1] = (Reading){&metrics[i], value};
    }
    writer_add_readings(script->writer, script_range(tick * 250, tick * 250 + 250), readings,
                        count + 1);
    writer_flush(script->writer);
}

static uint32_t count_metrics(const Store *store)
{
    uint32_t count = 0;
    while (store_metric(store, count) != NULL)
        count++;
    return count;
}

static double last_value(const Store *store, const char *metric)
{
    double value = NAN;
    store_values(store, metric, store_interval_count(store) - 1, 1, &value);
    return value;
}

static bool has_notice(const Store *store, const char *words)
{
    for (uint32_t i = 0; store_notice(store, i) != NULL; i++)
        if (strstr(store_notice(store, i)->text, words) != NULL)
            return true;
    return false;
}

static void dead_metrics_make_room_for_new_ones(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    for (uint32_t tick = 0; tick < 70; tick++)
        add_interval(script, tick, tick * 1000, 1000, tick);
    assert_int_equal(count_metrics(script->store), 70001);
    assert_true(last_value(script->store, "net.69999.rx") == 69);
    assert_null(store_notice(script->store, 0));
}

static void a_new_file_describes_only_living_metrics(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    add_interval(script, 0, 0, 100, 5);
    writer_start_afresh(script->writer);
    add_interval(script, 1, 100, 2, 5);
    const guint first_chunk = script->chunks->len;
    add_interval(script, 2, 100, 2, 6);

    g_autoptr(Store) later = store_new(0);
    for (guint i = first_chunk; i < script->chunks->len; i++)
        store_add_chunk(later, script->chunks->pdata[i]);
    assert_int_equal(count_metrics(later), 3);
    assert_true(last_value(later, "net.101.rx") == 6);
}

static void a_device_that_never_has_a_value_leaves_no_metric(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    add_interval(script, 0, 0, 0, 0);
    add_interval(script, 1, 0, 10, NAN);
    assert_int_equal(count_metrics(script->store), 1);
}

static void a_metric_that_returns_keeps_one_history(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    for (uint32_t tick = 0; tick <= 40; tick++)
        add_interval(script, tick, 0, tick % 40 == 0, tick + 1);
    double values[41];
    store_values(script->store, "net.0.rx", 0, 41, values);
    assert_true(values[0] == 1 && isnan(values[20]) && values[40] == 41);
}

static void a_short_history_stays_small_and_tells_what_is_new(void **state G_GNUC_UNUSED)
{
    const uint64_t history_bytes = 4 << 20;
    g_autoptr(Script) script = script_new(history_bytes / 16, history_bytes);
    uint64_t seen = 0;
    for (uint32_t tick = 0; tick < 300; tick++) {
        add_interval(script, tick, tick * 100, 100, tick);
        const uint32_t count = count_metrics(script->store);
        assert_true(count < history_bytes / 512);
        assert_int_equal(count - store_first_new_metric(script->store, &seen), 100 + (tick == 0));
        assert_true(last_value(script->store, BUSY.name) == 1);
    }
    assert_null(store_find_metric(script->store, "net.0.rx"));
    assert_true(last_value(script->store, "net.29999.rx") == 299);
}

static void an_excerpt_has_only_the_metrics_of_its_time(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    for (uint32_t tick = 0; tick < 20; tick++)
        add_interval(script, tick, tick * 10, 10, tick);
    g_autofree char *path = script_write_file(script);
    assert_true(store_save(script->store, script_range(1000, 1500), path, true, NULL));
    g_autoptr(Store) saved = store_open(path, NULL);
    unlink(path);
    assert_int_equal(count_metrics(saved), 21);
    assert_true(last_value(saved, "net.59.rx") == 5);
}

static void too_many_metrics_at_once_are_told_of(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    add_interval(script, 0, 0, 65536, 7);
    add_interval(script, 1, 70000, 1, 8);
    assert_true(has_notice(script->store, "more than 65,536 metrics at one time"));
    add_interval(script, 2, 70000, 1, 9);
    assert_true(last_value(script->store, "net.70000.rx") == 9);
    assert_false(has_notice(script->store, "damaged"));
}

static void a_flood_of_one_notice_does_not_silence_another(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    for (int pid = 0; pid < 500; pid++) {
        g_autofree char *text =
            g_strdup_printf("Process %d could not be followed to its end.", pid);
        writer_add_notice(script->writer, &(Notice){text, true});
    }
    writer_add_notice(script->writer, &(Notice){"The disk is full.", true});
    writer_flush(script->writer);
    assert_true(has_notice(script->store, "Process 0 "));
    assert_true(has_notice(script->store, "too many notices"));
    assert_true(has_notice(script->store, "The disk is full."));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dead_metrics_make_room_for_new_ones),
        cmocka_unit_test(a_new_file_describes_only_living_metrics),
        cmocka_unit_test(a_device_that_never_has_a_value_leaves_no_metric),
        cmocka_unit_test(a_metric_that_returns_keeps_one_history),
        cmocka_unit_test(a_short_history_stays_small_and_tells_what_is_new),
        cmocka_unit_test(an_excerpt_has_only_the_metrics_of_its_time),
        cmocka_unit_test(too_many_metrics_at_once_are_told_of),
        cmocka_unit_test(a_flood_of_one_notice_does_not_silence_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

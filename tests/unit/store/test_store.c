#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/query/save.h"
#include "script.h"

#define ROOMY (UINT64_C(64) << 20)

static const Metric BUSY = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1, 0, 0, 0};
static const Metric HEAT = {"sensor.x.t", "Heat", "cpu", UNIT_CELSIUS, 2, 0, 80, 100};

static void add_tick(const Script *script, uint64_t tick, double busy, double heat)
{
    const Reading readings[] = {{&BUSY, busy}, {&HEAT, heat}};
    writer_add_readings(script->writer, script_range(tick * 250, tick * 250 + 250), readings, 2);
}

/* A sample a millisecond and a tick each 250, with stacks that keep changing. Returns its dump. */
static char *add_random_run(Script *script, uint32_t seed, uint64_t length_ms)
{
    GRand *random = g_rand_new_with_seed(seed);
    GString *dump = g_string_new(NULL);
    for (uint64_t ms = 0; ms < length_ms; ms++) {
        g_autoptr(GString) stack = g_string_new("main");
        for (int32_t depth = g_rand_int_range(random, 0, 8); depth > 0; depth--)
            g_string_append_printf(stack, ";f%d", g_rand_int_range(random, 0, 30));
        const Task task = script_task(g_rand_int_range(random, 1, 50), "app");
        const Sample sample = {script_ns(ms), (uint64_t)g_rand_int(random) << (ms % 20),
                               (uint32_t)g_rand_int_range(random, 0, 4)};
        script_sample(script, sample, &task, stack->str);
        g_string_append_printf(dump, "%" PRIu64 " %d %u %" PRIu64 " %s;\n", ms * 1000, task.pid,
                               sample.cpu, sample.weight, stack->str);
        if (ms % 250 == 249) {
            add_tick(script, ms / 250, (double)(ms / 250 % 100), 40);
            writer_flush(script->writer);
        }
    }
    g_rand_free(random);
    return g_string_free(dump, FALSE);
}

static void assert_dump(Store *store, TimeRange window, const char *expected)
{
    g_autofree char *dump = script_dump(store, window);
    assert_string_equal(dump, expected);
}

static void live_file_and_snapshot_hold_what_was_written(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 1; seed <= 4; seed++) {
        g_autoptr(Script) script = script_new(seed % 2 ? 1 : ROOMY, 0);
        g_autofree char *expected = add_random_run(script, seed, 3000);
        writer_finish(script->writer, script_ns(3000));
        g_autofree char *path = script_write_file(script);
        g_autoptr(Store) file = store_open(path, NULL);
        unlink(path);
        g_autoptr(Store) snapshot = store_snapshot(file);

        Store *const stores[] = {script->store, file, snapshot};
        for (size_t i = 0; i < G_N_ELEMENTS(stores); i++) {
            assert_dump(stores[i], TIME_RANGE_ALL, expected);
            assert_int_equal(range_length_ns(store_span(stores[i])), 3 * NS_PER_S);
            assert_string_equal(store_run(stores[i])->host, "db-3");
            assert_true(store_find_metric(stores[i], HEAT.name)->critical == 100);
            double busy = 0;
            store_values(stores[i], BUSY.name, 11, 1, &busy);
            assert_true(busy == 11);
        }
        assert_true(store_complete(file));
        assert_null(store_notice(file, 0));
    }
}

static Summary summarize_slowly(const double *values, size_t count, TimeRange bucket)
{
    Summary summary = {NAN, NAN, 0};
    double covered_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const TimeRange part = range_intersect(script_range(i * 250, i * 250 + 250), bucket);
        if (isnan(values[i]) || range_length_ns(part) == 0)
            continue;
        summary.min = fmin(summary.min, values[i]);
        summary.max = fmax(summary.max, values[i]);
        summary.mean += values[i] * (double)range_length_ns(part);
        covered_ns += (double)range_length_ns(part);
    }
    summary.mean = covered_ns > 0 ? summary.mean / covered_ns : NAN;
    return summary;
}

static void assert_close(double actual, double expected)
{
    assert_true(isnan(expected) ? isnan(actual) : fabs(actual - expected) < 1e-6);
}

static void summaries_are_exact_at_every_scale(void **state G_GNUC_UNUSED)
{
    enum {
        TICKS = 3000
    };
    g_autoptr(Script) script = script_new(ROOMY, 0);
    GRand *random = g_rand_new_with_seed(7);
    double values[TICKS];
    for (size_t i = 0; i < TICKS; i++) {
        const bool gap = (i > 600 && i < 1300) || g_rand_int_range(random, 0, 20) == 0;
        values[i] = i > 2000 && i < 2900 ? 5
                    : gap                ? NAN
                                         : g_rand_int_range(random, -9999, 9999) / 100.0;
        add_tick(script, i, 0, values[i]);
        if (g_rand_int_range(random, 0, 9) == 0)
            writer_flush(script->writer);
    }
    writer_flush(script->writer);

    for (size_t round = 0; round < 300; round++) {
        uint64_t edges_ns[4] = {script_ns((uint64_t)g_rand_int_range(random, 0, TICKS * 250))};
        for (size_t i = 1; i < 4; i++)
            edges_ns[i] = edges_ns[i - 1] + (NS_PER_MS << g_rand_int_range(random, 4, 20));
        Summary summaries[3];
        store_summarize(script->store, HEAT.name, edges_ns, 3, summaries);
        for (size_t i = 0; i < 3; i++) {
            const Summary expected =
                summarize_slowly(values, TICKS, (TimeRange){edges_ns[i], edges_ns[i + 1]});
            assert_close(summaries[i].min, expected.min);
            assert_close(summaries[i].max, expected.max);
            assert_close(summaries[i].mean, expected.mean);
        }
    }
    g_rand_free(random);
}

static void one_interval_of_a_day_still_shows(void **state G_GNUC_UNUSED)
{
    const uint64_t ticks = 4 * 86400;
    g_autoptr(Script) script = script_new(ROOMY, 0);
    for (uint64_t tick = 0; tick < ticks; tick++)
        add_tick(script, tick, tick == 200000 ? 97 : 3, INFINITY);
    writer_flush(script->writer);
    const uint64_t edges_ns[] = {script_ns(0), script_ns(ticks * 125), script_ns(ticks * 250)};
    Summary halves[2];
    store_summarize(script->store, BUSY.name, edges_ns, 2, halves);
    assert_true(halves[0].max == 3 && halves[1].max == 97);
    store_summarize(script->store, HEAT.name, edges_ns, 2, halves);
    assert_true(isnan(halves[0].max));
}

static void history_drops_the_oldest_and_keeps_the_rest_whole(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1, 256 << 10);
    g_autofree char *all = add_random_run(script, 3, 20000);
    const TimeRange span = store_span(script->store);
    assert_true(span.from_ns > script_ns(5000) && span.from_ns < script_ns(19000));
    assert_int_equal(span.to_ns, script_ns(20000));
    g_autofree char *kept = script_dump(script->store, span);
    assert_true(g_str_has_suffix(all, kept));
    assert_int_equal(strtoull(kept, NULL, 10) / 1000,
                     (span.from_ns - SCRIPT_START_NS + NS_PER_MS - 1) / NS_PER_MS);
}

static void metrics_that_are_gone_leave_the_history(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1, 256 << 10);
    for (uint64_t tick = 0; tick < 20000; tick++) {
        g_autofree char *name = g_strdup_printf("net.veth%" PRIu64 ".rx", tick / 20);
        const Metric passing = {name, name, "cpu", UNIT_BYTES, 0, 0, 0, 0};
        const Reading readings[] = {{&BUSY, 1}, {&passing, (double)tick}};
        writer_add_readings(script->writer, script_range(tick * 250, tick * 250 + 250), readings,
                            2);
    }
    writer_flush(script->writer);
    assert_null(store_find_metric(script->store, "net.veth0.rx"));
    assert_null(store_metric(script->store, 500));
    double value = 0;
    store_values(script->store, "net.veth999.rx", store_interval_count(script->store) - 1, 1,
                 &value);
    assert_true(value == 19999);
}

static void after_dropped_chunks_later_stacks_are_whole(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    const Task task = script_task(5, "app");
    for (uint64_t ms = 0; ms < 2; ms++) {
        script->refusing = ms == 0;
        script_sample(script, (Sample){script_ns(ms), 1, 0}, &task, "main;work");
        writer_flush(script->writer);
    }
    assert_dump(script->store, TIME_RANGE_ALL, "1000 5 0 1 main;work;\n");
    assert_non_null(strstr(store_notice(script->store, 0)->text, "dropped"));
}

static void clock_times_follow_steps(void **state G_GNUC_UNUSED)
{
    const int64_t second = NS_PER_S;
    g_autoptr(Script) script = script_new(ROOMY, 0);
    writer_set_clock(script->writer, script_ns(5000), SCRIPT_WALL_NS + 5 * second + 1000);
    writer_set_clock(script->writer, script_ns(10000), SCRIPT_WALL_NS + 3610 * second);
    writer_set_clock(script->writer, script_ns(20000), SCRIPT_WALL_NS - 100 * second);
    writer_flush(script->writer);

    const struct {
        uint64_t ms;
        int64_t wall_s;
    } pairs[] = {{9000, 9}, {11000, 3611}, {25000, -95}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        const int64_t wall_ns = SCRIPT_WALL_NS + pairs[i].wall_s * second;
        assert_int_equal(store_wall_ns(script->store, script_ns(pairs[i].ms)), wall_ns);
        assert_int_equal(store_time_at_wall(script->store, wall_ns), script_ns(pairs[i].ms));
    }
}

static void a_saved_stretch_agrees_with_its_source(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1, 0);
    const Task secret = script_task(99, "secret");
    script_sample(script, (Sample){script_ns(0), 1, 0}, &secret, "…;lib:?");
    g_free(add_random_run(script, 9, 3000));
    writer_add_losses(script->writer, script->profile, script_ns(100), (Losses){1, 1});
    writer_add_losses(script->writer, script->profile, script_ns(1500), (Losses){7, 2});
    script_sample(script, (Sample){script_ns(2000), 1, 0}, &secret, "…;lib:?;a+b");
    writer_flush(script->writer);

    const TimeRange stretch = script_range(1100, 2100);
    g_autofree char *path = script_write_file(script);
    assert_false(store_save(script->store, stretch, path, false, NULL));
    assert_true(store_save(script->store, stretch, path, true, NULL));
    g_autoptr(Store) saved = store_open(path, NULL);
    unlink(path);

    g_autofree char *expected = script_dump(script->store, stretch);
    assert_true(g_str_has_suffix(expected, "[truncated];lib.so+0x1a40;a;b;\n"));
    assert_dump(saved, TIME_RANGE_ALL, expected);
    const TimeRange span = store_span(saved);
    assert_memory_equal(&span, &stretch, sizeof span);
    assert_int_equal(store_wall_ns(saved, span.from_ns),
                     store_wall_ns(script->store, span.from_ns));
    assert_int_equal(store_losses(saved, store_profile(saved, 0), TIME_RANGE_ALL).lost, 7);
    double busy[5];
    assert_int_equal(store_interval_count(saved), 5);
    store_values(saved, BUSY.name, 0, 5, busy);
    assert_true(busy[0] == 4 && busy[4] == 8);
    assert_true(store_complete(saved));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_file_and_snapshot_hold_what_was_written),
        cmocka_unit_test(summaries_are_exact_at_every_scale),
        cmocka_unit_test(one_interval_of_a_day_still_shows),
        cmocka_unit_test(history_drops_the_oldest_and_keeps_the_rest_whole),
        cmocka_unit_test(metrics_that_are_gone_leave_the_history),
        cmocka_unit_test(after_dropped_chunks_later_stacks_are_whole),
        cmocka_unit_test(clock_times_follow_steps),
        cmocka_unit_test(a_saved_stretch_agrees_with_its_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

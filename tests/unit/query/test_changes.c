/* Spikes and diffs on made-up series and samples, whose truth is known. */
#include <math.h>

#include "check.h"
#include "drilltop/query/diff.h"
#include "drilltop/query/spikes.h"
#include "store/script.h"

#define ROOMY (UINT64_C(64) << 20)

static const Metric BUSY = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1, 0, 0, 0};
static const Metric FAULTS = {"mem.page_faults", "Faults", "faults", UNIT_PER_SECOND, 0, 0, 0, 0};
static const Metric USED = {"mem.used", "Memory", "faults", UNIT_BYTES, 0, 0, 0, 0};
static const Metric KILLS = {"mem.oom_kills", "OOM kills", "faults", UNIT_COUNT, 0, 0, 0, 0};

static double gaussian(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

static double exponential(GRand *random)
{
    return -log(1 - g_rand_double(random));
}

static void add_tick(const Script *script, uint64_t tick, const Reading *readings, size_t count)
{
    writer_add_readings(script->writer, script_range(tick * 250, tick * 250 + 250), readings,
                        count);
}

static GArray *spikes_in(const Script *script, TimeRange range)
{
    writer_flush(script->writer);
    GArray *spikes = g_array_new(FALSE, FALSE, sizeof(Spike));
    for (uint32_t i = 0; store_metric(script->store, i) != NULL; i++)
        spikes_find(script->store, store_metric(script->store, i), range, spikes);
    spikes_group(spikes);
    return spikes;
}

static void assert_spike(const GArray *spikes, guint index, const Metric *metric,
                         uint64_t from_tick, uint64_t to_tick, uint32_t incident)
{
    const Spike *spike = &g_array_index(spikes, Spike, index);
    assert_string_equal(spike->metric->name, metric->name);
    assert_in_range(spike->range.from_ns, script_ns(from_tick * 250 - 500),
                    script_ns(from_tick * 250));
    assert_in_range(spike->range.to_ns, script_ns(to_tick * 250), script_ns(to_tick * 250 + 500));
    assert_int_equal(spike->incident, incident);
}

static void an_hour_of_noise_or_calm_is_quiet(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    GRand *random = g_rand_new_with_seed(1);
    for (uint64_t tick = 0; tick < 4 * 3600; tick++) {
        const Reading readings[] = {
            {&BUSY, 40 + 8 * gaussian(random)},
            {&FAULTS, 20000 * exponential(random)},
            {&USED, tick % 100 == 0 ? 1.01e9 : 1e9},
            {&KILLS, tick % 7 == 0 ? NAN : 0},
        };
        add_tick(script, tick, readings, G_N_ELEMENTS(readings));
    }
    g_rand_free(random);
    g_autoptr(GArray) spikes = spikes_in(script, TIME_RANGE_ALL);
    /* Once in an hour, noise with a long tail does reach 14 times its median. */
    assert_in_range(spikes->len, 0, 1);
    if (spikes->len > 0)
        assert_string_equal(g_array_index(spikes, Spike, 0).metric->name, FAULTS.name);
}

static void spikes_in_noise_are_found_and_grouped(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    GRand *random = g_rand_new_with_seed(2);
    for (uint64_t tick = 0; tick < 3000; tick++) {
        const bool storm = tick >= 500 && tick < 520;
        const Reading readings[] = {
            {&BUSY, 30 + 4 * gaussian(random) +
                        (storm          ? 25
                         : tick == 1000 ? 65
                                        : 0)},
            {&FAULTS, 5000 * exponential(random) + (storm ? 400000 : 0)},
            {&KILLS, tick == 2000},
        };
        add_tick(script, tick, readings, G_N_ELEMENTS(readings));
    }
    g_rand_free(random);
    g_autoptr(GArray) spikes = spikes_in(script, TIME_RANGE_ALL);
    assert_int_equal(spikes->len, 4);
    assert_spike(spikes, 0, &FAULTS, 500, 520, 1);
    assert_spike(spikes, 1, &BUSY, 500, 520, 1);
    assert_spike(spikes, 2, &BUSY, 1000, 1001, 2);
    assert_spike(spikes, 3, &KILLS, 2000, 2001, 3);
    assert_true(fabs(g_array_index(spikes, Spike, 1).baseline - 30) < 2);

    g_autoptr(GArray) part = spikes_in(script, script_range(515 * 250, 600 * 250));
    assert_int_equal(part->len, 2);
    assert_spike(part, 1, &BUSY, 500, 520, 1);
}

static void a_spike_may_fill_most_of_a_short_recording(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    for (uint64_t tick = 0; tick < 24; tick++) {
        /* The first interval is the start-up, which is no spike. */
        const bool busy = tick == 0 || (tick >= 4 && tick < 19 && tick != 9);
        const Reading readings[] = {{&BUSY, (busy ? 50 : 0) + (double)(tick % 3) * 2}};
        add_tick(script, tick, readings, 1);
    }
    g_autoptr(GArray) spikes = spikes_in(script, TIME_RANGE_ALL);
    assert_int_equal(spikes->len, 1);
    assert_spike(spikes, 0, &BUSY, 4, 19, 1);
}

/* How many spikes there are when the named process makes the CPU busy in the first half second. */
static guint count_early_spikes(const char *name)
{
    g_autoptr(Script) script = script_new(ROOMY, 0);
    const Task early = {101, 10, 10, 0, name, "", "/", "root", ""};
    const Task steady = {102, 11, 11, 0, "steady", "", "/", "root", ""};
    for (uint64_t tick = 0; tick < 12; tick++) {
        Usage usage = {script_range(tick * 250, tick * 250 + 250),
                       {[AMOUNT_CPU_NS] = 250 * NS_PER_MS}};
        writer_add_usage(script->writer, &usage, &steady);
        usage.amounts[AMOUNT_CPU_NS] = tick < 2 ? 200 * NS_PER_MS : 0;
        writer_add_usage(script->writer, &usage, &early);
        add_tick(script, tick, &(Reading){&BUSY, tick < 2 ? 90 : 50}, 1);
    }
    g_autoptr(GArray) spikes = spikes_in(script, TIME_RANGE_ALL);
    return spikes->len;
}

static void an_early_spike_counts_unless_it_is_our_own_start(void **state G_GNUC_UNUSED)
{
    assert_int_equal(count_early_spikes("drilltop"), 0);
    assert_int_equal(count_early_spikes("backup"), 1);
}

/* Ten seconds of a CPU-bound program with 40 functions, the nth costing 1/n; f3 costs `factor`
 * times that. */
static Script *run_program(uint32_t seed, const char *module, double factor)
{
    enum {
        FUNCTIONS = 40
    };
    double ends[FUNCTIONS + 1] = {0};
    for (size_t i = 1; i <= FUNCTIONS; i++)
        ends[i] = ends[i - 1] + (i == 3 ? factor : 1) / (double)i;
    Script *script = script_new(ROOMY, 0);
    GRand *random = g_rand_new_with_seed(seed);
    const Task task = script_task((int32_t)seed, *module != '\0' ? "app-2" : "app");
    for (uint64_t i = 0; i < 20000; i++) {
        size_t function = 1;
        for (const double at = g_rand_double(random) * ends[FUNCTIONS]; ends[function] < at;)
            function++;
        g_autofree char *stack = g_strdup_printf("%smain;%sf%zu", module, module, function);
        script_sample(script, (Sample){.time_ns = SCRIPT_START_NS + i * 500000, .weight = 500000},
                      &task, stack);
    }
    for (uint64_t tick = 0; tick < 40; tick++) {
        const Reading readings[] = {{&BUSY, 50 + gaussian(random)},
                                    {&FAULTS, 1e5 * pow(factor, 8) + 3e4 * gaussian(random)}};
        add_tick(script, tick, readings, G_N_ELEMENTS(readings));
    }
    g_rand_free(random);
    writer_flush(script->writer);
    return script;
}

static DiffSide side_of(const Script *script, TimeRange window)
{
    const Query query = {store_profile(script->store, 0), window, FILTER_NONE};
    return (DiffSide){script->store, window, query.profile, tally_new(script->store, &query)};
}

static void free_sides(const Diff *diff)
{
    tally_free((Tally *)diff->before.tally);
    tally_free((Tally *)diff->after.tally);
}

static void runs_of_one_program_differ_in_nothing_significant(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) first = run_program(1, "", 1);
    for (uint32_t seed = 2; seed < 6; seed++) {
        g_autoptr(Script) other = run_program(seed, "", 1);
        const Diff diff = {side_of(first, TIME_RANGE_ALL),
                           side_of(other, script_range(0, seed * 2000))};
        g_autoptr(GArray) changes = diff_hotspots(&diff, GROUP_FUNCTION);
        assert_int_equal(changes->len, 40);
        for (guint i = 0; i < changes->len; i++)
            assert_int_not_equal(g_array_index(changes, Change, i).verdict, VERDICT_REAL);
        g_autoptr(GArray) metrics = diff_metrics(&diff);
        assert_false(g_array_index(metrics, MetricChange, 0).significant);
        free_sides(&diff);
    }
}

static void a_regression_of_a_fifth_comes_first_even_in_another_build(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) before = run_program(1, "", 1);
    g_autoptr(Script) after = run_program(2, "lib:", 1.2);
    const Diff diff = {side_of(before, TIME_RANGE_ALL), side_of(after, TIME_RANGE_ALL)};
    g_autoptr(GArray) changes = diff_hotspots(&diff, GROUP_FUNCTION);
    const Change *first = &g_array_index(changes, Change, 0);
    assert_int_equal(changes->len, 40);
    assert_string_equal(first->row.name, "f3");
    assert_int_equal(first->verdict, VERDICT_REAL);
    assert_true(fabs(first->after / first->before - 1.18) < 0.08);
    assert_true(fabs(first->before / 1e9 - 0.078) < 0.005);

    g_autoptr(CallTree) tree = calltree_top_down(diff.after.tally, true);
    g_autofree NodeChange *nodes = diff_tree(&diff, tree);
    for (uint32_t at = 0; at < tree->count; at++)
        assert_int_equal(nodes[at].verdict == VERDICT_REAL,
                         strcmp(tree->nodes[at].name, "f3") == 0);

    g_autoptr(GArray) metrics = diff_metrics(&diff);
    assert_string_equal(g_array_index(metrics, MetricChange, 0).metric->name, FAULTS.name);
    assert_true(g_array_index(metrics, MetricChange, 0).significant);
    assert_false(g_array_index(metrics, MetricChange, 1).significant);
    free_sides(&diff);

    const TimeRange stretch = diff_stretch_before(after->store, script_range(2000, 5000));
    assert_int_equal(stretch.from_ns, script_ns(0));
    assert_int_equal(stretch.to_ns, script_ns(2000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hour_of_noise_or_calm_is_quiet),
        cmocka_unit_test(spikes_in_noise_are_found_and_grouped),
        cmocka_unit_test(a_spike_may_fill_most_of_a_short_recording),
        cmocka_unit_test(an_early_spike_counts_unless_it_is_our_own_start),
        cmocka_unit_test(runs_of_one_program_differ_in_nothing_significant),
        cmocka_unit_test(a_regression_of_a_fifth_comes_first_even_in_another_build),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

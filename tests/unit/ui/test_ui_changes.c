/* Spike marks and the diff view, over a run with two bursts. */
#include "check.h"
#include "stage.h"

static Stage *two_bursts(void)
{
    Stage *stage = stage_new(100, 24);
    stage_busy(stage, 5000, 10);
    stage_busy(stage, 6000, 95);
    stage_busy(stage, 12000, 10);
    stage_busy(stage, 14000, 80);
    stage_busy(stage, 20000, 10);
    stage_run(stage, 0, 20000, 7, "steady", "main;tick");
    stage_run(stage, 5000, 6000, 8, "first", "main;parse");
    stage_run(stage, 12000, 14000, 9, "second", "main;compress");
    return stage;
}

/* A mark that falls on a time colours its digit. */
static int count_marks(const Stage *stage)
{
    const Canvas *canvas = &stage->app.canvas;
    int count = 0;
    for (int i = canvas->width; i < canvas->width * canvas->height; i++)
        count += canvas->cells[i].role == ROLE_WARNING;
    return count;
}

static void spikes_are_marked_and_stepped_through(void **state G_GNUC_UNUSED)
{
    g_autoptr(Stage) stage = two_bursts();
    assert_shows(stage, "└.*┴22:13:25.*┴22:13:30.*┴22:13:35");
    assert_int_equal(count_marks(stage), 2);
    stage_type(stage, "n");
    assert_shows(stage, "parse");
    assert_hides(stage, "compress");
    stage_type(stage, "n");
    assert_shows(stage, "compress");
    assert_hides(stage, "parse");
    stage_type(stage, "n");
    assert_shows(stage, "No later spike");
    stage_type(stage, "N");
    assert_shows(stage, "parse");
}

static void a_diff_is_against_the_stretch_before_or_the_baseline(void **state G_GNUC_UNUSED)
{
    g_autoptr(Stage) stage = two_bursts();
    stage_type(stage, "nnd");
    assert_shows(stage, "new real +compress[^\n]*\n[^\n]*noise +tick");
    assert_hides(stage, "parse");
    stage_key(stage, INPUT_TAB, 1);
    assert_shows(stage, "10.*80.*real +cpu.busy");
    stage_type(stage, "f");
    stage_key(stage, INPUT_END, 1);
    assert_shows(stage, "compress");

    stage_key(stage, INPUT_ESCAPE, 1);
    stage_type(stage, "NBnd");
    assert_shows(stage, "gone real +parse");
    assert_shows(stage, "new real +compress");
    stage_key(stage, INPUT_ENTER, 1);
    assert_shows(stage, "› (compress|parse)");
}

static void a_diff_of_everything_says_what_it_needs(void **state G_GNUC_UNUSED)
{
    g_autoptr(Stage) stage = two_bursts();
    stage_type(stage, "ad");
    assert_shows(stage, "Nothing to compare with");
}

static void a_disk_chart_names_the_writer_though_it_never_waited(void **state G_GNUC_UNUSED)
{
    static const Metric busy = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, .decimals = 1};
    static const Metric stall = {"pressure.io", "I/O pressure", "blocked", UNIT_PERCENT,
                                 .decimals = 1};
    g_autoptr(Stage) stage = stage_new(80, 24);
    for (int i = 0; i < 80; i++)
        stage_poll(stage, (Reading[]){{&busy, 5}, {&stall, i >= 40 && i < 52 ? 90 : 1}}, 2);
    const Task task = script_task(6, "backup");
    const Usage usage = {
        script_range(10500, 12500), {[AMOUNT_WRITTEN_BYTES] = 1 << 30}, .threads = 1};
    writer_add_usage(stage->script->writer, &usage, &task);
    stage_type(stage, "n");
    assert_shows(stage, "disk I/O by backup 6 \\(1.00 GiB\\)");
    stage_key(stage, INPUT_UP, 1);
    assert_hides(stage, "backup");
}

static void steps_keep_to_a_chosen_chart(void **state G_GNUC_UNUSED)
{
    static const Metric busy = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, .decimals = 1};
    static const Metric stall = {"pressure.io", "I/O pressure", "blocked", UNIT_PERCENT,
                                 .decimals = 1};
    g_autoptr(Stage) stage = stage_new(80, 24);
    for (int i = 0; i < 160; i++)
        stage_poll(
            stage,
            (Reading[]){{&busy, i % 80 / 8 == 2 ? 90 : 5}, {&stall, i % 80 / 8 == 5 ? 90 : 1}}, 2);
    stage_type(stage, "jknn");
    assert_shows(stage, "▸ CPU busy.*\n  90");
    assert_in_range(stage->app.timeline.selection.from_ns, script_ns(24000), script_ns(24100));
    stage_type(stage, "n");
    assert_shows(stage, "No later spike in this chart");
    stage_type(stage, "n");
    assert_shows(stage, "▸ I/O pressure");
    assert_in_range(stage->app.timeline.selection.from_ns, script_ns(30000), script_ns(30100));
}

/* The machine is saturated throughout, and the run is longer than a spike's context. */
static void steps_find_the_spikes_of_pinned_charts(void **state G_GNUC_UNUSED)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    const Task task = script_task(6, "shop");
    for (uint64_t ms = 0; ms < 600000; ms += 4000) {
        const uint64_t cpu_ms = ms == 500000 ? 3600 : 200;
        const Usage usage = {script_range(ms, ms + 4000), {cpu_ms * NS_PER_MS}, .threads = 1};
        writer_add_usage(stage->script->writer, &usage, &task);
        stage_busy(stage, ms + 4000, 100);
    }
    stage_run(stage, 100000, 102000, 7, "cron", "main;sweep");
    stage_type(stage, "n");
    assert_shows(stage, "No spike");
    stage_type(stage, "aPt\033\033n");
    assert_shows(stage, "▸ CPU: shop");
    const TimeRange *selection = &stage->app.timeline.selection;
    assert_in_range(selection->from_ns, script_ns(499700), script_ns(500300));
    assert_in_range(selection->to_ns, script_ns(503700), script_ns(504300));

    stage_type(stage, "ja\rt\033\033n");
    assert_shows(stage, "sweep");
    assert_in_range(selection->from_ns, script_ns(99700), script_ns(100300));
    assert_in_range(selection->to_ns, script_ns(101700), script_ns(102300));
}

static void the_cursor_never_stands_in_a_time(void **state G_GNUC_UNUSED)
{
    g_autoptr(Stage) stage = two_bursts();
    stage_key(stage, INPUT_HOME, 1);
    for (int column = 0; column < 45; column++) {
        assert_shows(stage, "└.*▲");
        assert_shows(stage, "└.*22:13:\\d\\d");
        assert_hides(stage, "(┴|▲)(?!\\d\\d:\\d\\d:\\d\\d)[\\d:]");
        stage_type(stage, "l");
    }
}

static void a_commands_cpu_is_the_first_chart(void **state G_GNUC_UNUSED)
{
    static const Metric busy = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT};
    static const Metric own = {"command.cpu", "Command's CPU", "cpu", UNIT_PERCENT};
    g_autoptr(Stage) stage = stage_new(80, 24);
    for (int i = 0; i < 80; i++)
        stage_poll(stage,
                   (Reading[]){{&busy, i / 10 == 1 ? 100 : 40}, {&own, i / 10 == 4 ? 180 : 5}}, 2);
    stage_type(stage, "n");
    assert_shows(stage, "▸ Command's CPU.*\n  180%");
}

static void a_flame_graph_opens_where_the_stacks_part(void **state G_GNUC_UNUSED)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    g_autoptr(GString) trunk = g_string_new("main");
    for (int level = 0; level < 30; level++)
        g_string_append_printf(trunk, ";level%d", level);
    g_autofree char *first = g_strconcat(trunk->str, ";parse", NULL);
    g_autofree char *second = g_strconcat(trunk->str, ";compress", NULL);
    stage_busy(stage, 2000, 50);
    stage_run(stage, 0, 1200, 7, "app", first);
    stage_run(stage, 1200, 2000, 7, "app", second);
    stage_type(stage, "af");
    assert_shows(stage, "parse.*compress.*\n▸level29(.|\n)*self -  level29");
    stage_key(stage, INPUT_HOME, 1);
    assert_shows(stage, "▸all");
}

static void choose_profile(Stage *stage, const char *name)
{
    stage->app.profile = g_intern_string(name);
}

static void a_label_of_bytes_is_shown_as_a_size_and_named_in_the_trail(void **state G_GNUC_UNUSED)
{
    g_autoptr(Stage) stage = stage_with_everything(100, 24);
    stage_type(stage, "a");
    choose_profile(stage, "heap.allocated");
    stage_type(stage, "\rggggggg");
    assert_shows(stage, "size \\(block size.*\n.*100\\.0%.* 4\\.00 KiB");
    stage_type(stage, "\r");
    assert_shows(stage, "› size=4\\.00 KiB(.|\n)*100\\.0%.*hoard");
}

static void a_diff_drops_a_label_that_the_next_profile_lacks(void **state G_GNUC_UNUSED)
{
    g_autoptr(Stage) stage = stage_with_everything(100, 24);
    stage_type(stage, "nn");
    choose_profile(stage, "heap.allocated");
    stage_type(stage, "dggg");
    assert_shows(stage, "verdict size.*\n.* 4\\.00 KiB");
    stage_type(stage, "\r");
    assert_shows(stage, "› size=4\\.00 KiB(.|\n)*hoard");
    stage_key(stage, INPUT_ESCAPE, 1);
    choose_profile(stage, "cpu");
    assert_shows(stage, "verdict function(.|\n)*tick");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spikes_are_marked_and_stepped_through),
        cmocka_unit_test(steps_keep_to_a_chosen_chart),
        cmocka_unit_test(steps_find_the_spikes_of_pinned_charts),
        cmocka_unit_test(the_cursor_never_stands_in_a_time),
        cmocka_unit_test(a_commands_cpu_is_the_first_chart),
        cmocka_unit_test(a_flame_graph_opens_where_the_stacks_part),
        cmocka_unit_test(a_diff_is_against_the_stretch_before_or_the_baseline),
        cmocka_unit_test(a_label_of_bytes_is_shown_as_a_size_and_named_in_the_trail),
        cmocka_unit_test(a_diff_drops_a_label_that_the_next_profile_lacks),
        cmocka_unit_test(a_diff_of_everything_says_what_it_needs),
        cmocka_unit_test(a_disk_chart_names_the_writer_though_it_never_waited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

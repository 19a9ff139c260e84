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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spikes_are_marked_and_stepped_through),
        cmocka_unit_test(a_diff_is_against_the_stretch_before_or_the_baseline),
        cmocka_unit_test(a_diff_of_everything_says_what_it_needs),
        cmocka_unit_test(a_disk_chart_names_the_writer_though_it_never_waited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

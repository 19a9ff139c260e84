#include <glib/gstdio.h>
#include <math.h>

#include "check.h"
#include "stage.h"

/* At 80 columns. */
#define PLOT_LEFT 24

/* Five seconds: a burst of 300 ms between two phases of another process's work. */
static Stage *burst(int width, int height)
{
    Stage *stage = stage_new(width, height);
    stage_busy(stage, 5000, 50);
    stage_run(stage, 0, 2000, 10, "ingest", "main;parse;lib:copy");
    stage_run(stage, 2000, 2300, 11, "cron", "main;rotate+step");
    stage_run(stage, 2300, 4000, 10, "ingest", "main;walk;walk;walk;hash");
    stage_run(stage, 4000, 5000, 10, "ingest", "main;walk;lib:copy");
    return stage;
}

static void keys_select_a_burst_exactly(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(80, 24);
    assert_shows(stage, "100 ms/col");
    assert_shows(stage, "\\(5 s\\) +cpu: .*500 samples");
    stage_key(stage, INPUT_HOME, 1);
    stage_key(stage, INPUT_RIGHT, 20);
    stage_type(stage, " ll ");
    assert_shows(stage, "22:13:22.00 – 22:13:22.30 \\(300 ms\\) +cpu: 300 ms, 30 samples");
    stage_type(stage, "\r");
    assert_shows(stage, "100.0% +100.0% .* step \\(i\\) +app +cron 11");
    assert_hides(stage, "ingest");
}

static void a_drag_selects_in_either_direction(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(80, 24);
    stage_mouse(stage, MOUSE_PRESS, PLOT_LEFT + 22, 2);
    stage_mouse(stage, MOUSE_DRAG, PLOT_LEFT + 21, 3);
    stage_mouse(stage, MOUSE_RELEASE, PLOT_LEFT + 20, 3);
    assert_shows(stage, "\\(300 ms\\) .* 30 samples");
    stage_mouse(stage, MOUSE_PRESS, PLOT_LEFT + 2, 2);
    stage_mouse(stage, MOUSE_RELEASE, PLOT_LEFT + 2, 2);
    assert_shows(stage, "\\(100 ms\\) .* 10 samples");
}

static int dots_in_row(Stage *stage, int y)
{
    stage_text(stage);
    int dots = 0;
    for (int x = PLOT_LEFT; x < stage->width; x++) {
        const gunichar glyph = canvas_row(&stage->app.canvas, y)[x].glyph;
        dots += glyph >= 0x2800 && glyph <= 0x28ff ? !!(glyph & 0x40) + !!(glyph & 0x80) : 0;
    }
    return dots;
}

static void one_interval_is_one_dot_at_any_zoom(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage->options.live = true;
    stage_busy(stage, 3590000, 1);
    stage_busy(stage, 3590250, 100);
    stage_busy(stage, 3600000, 1);
    for (int step = 0; step < 12; step++) {
        assert_int_equal(dots_in_row(stage, 1), 1);
        stage_type(stage, "-");
    }
    assert_shows(stage, "2 min/col");
}

static void a_gap_is_blank_and_zero_is_a_line(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage->options.live = true;
    stage_busy(stage, 2000, 0);
    stage_busy(stage, 3000, NAN);
    stage_busy(stage, 4000, 0);
    assert_shows(stage, " ⣀⣀⣀⣀  ⣀⣀$");
    stage_key(stage, INPUT_LEFT, 2);
    assert_shows(stage, "no data");
}

static void scrolling_keeps_each_value_in_its_dot(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    g_autoptr(Stage) at_once = stage_new(80, 24);
    stage->options.live = at_once->options.live = true;
    for (uint64_t i = 1; i <= 301; i++) {
        stage_busy(stage, i * STAGE_INTERVAL_MS, (double)(i * 37 % 100));
        stage_busy(at_once, i * STAGE_INTERVAL_MS, (double)(i * 37 % 100));
        stage_text(stage);
    }
    assert_string_equal(stage_text(stage), stage_text(at_once));
}

static void samples_that_come_before_their_counters_leave_no_gap(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage->options.live = true;
    stage_busy(stage, 2000, 0);
    stage_run(stage, 2000, 3900, 10, "ingest", "main;early");
    stage_text(stage);
    stage_busy(stage, 4000, 0);
    assert_shows(stage, " ⣀⣀⣀⣀⣀⣀⣀⣀$");
}

static void a_paused_view_stays_and_gains_late_samples(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage->options.live = true;
    stage_busy(stage, 4000, 50);
    assert_shows(stage, "LIVE(.|\n)*22:13:22.0 – 22:13:24.0");
    stage_type(stage, "h\r");
    assert_shows(stage, "PAUSED(.|\n)*No samples here");
    stage_run(stage, 3000, 4000, 10, "ingest", "main;late");
    stage_busy(stage, 6000, 50);
    stage->now_ns += 60 * NS_PER_S;
    assert_shows(stage, "22:13:23.00 – 22:13:23.50(.|\n)*50 samples(.|\n)*late");
    stage_key(stage, INPUT_ESCAPE, 1);
    stage_key(stage, INPUT_END, 1);
    assert_shows(stage, "LIVE(.|\n)*22:13:24.0 – 22:13:26.0");
}

static void a_replay_plays_at_the_chosen_speed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(80, 24);
    stage_type(stage, "]p");
    assert_shows(stage, "REPLAY playing 2x");
    stage->now_ns += NS_PER_S;
    assert_shows(stage, "22:13:22.00 – 22:13:22.10(.|\n)*step");
    stage->now_ns += 9 * NS_PER_S;
    assert_shows(stage, "REPLAY paused 2x(.|\n)*22:13:24.90 – 22:13:25.00");
    assert_true(stage->app.wake_ns == UINT64_MAX);
}

static void hotspots_sort_search_and_narrow(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(80, 24);
    stage_type(stage, "\r");
    assert_shows(stage, "process *\n +60.0% +60.0% .* copy .*\n +34.0% +34.0% .* hash ");
    stage_type(stage, "s");
    assert_shows(stage, "process *\n +- +100.0% .* main .* ingest 10\\+");
    assert_shows(stage, "- +54.0% .* walk ↻");
    stage_type(stage, "ss/HAS\r");
    assert_shows(stage, "hash");
    assert_hides(stage, "copy");
    stage_type(stage, "\033gg");
    assert_shows(stage, "94.0% .* ingest 10 *\n +6.0% .* cron 11");
    stage_type(stage, "\r");
    assert_shows(stage, "› ingest 10(.|\n)*470 samples(.|\n)*63.8% .* lib.so");
    stage_type(stage, "\r");
    assert_shows(stage, "› ingest 10 › lib.so(.|\n)*100.0% +100.0% .* copy");
    stage_type(stage, "\r");
    assert_shows(stage, "called by.*\n +66.7% .* parse(.|\n)* 33.3% .* walk");
    stage_key(stage, INPUT_ESCAPE, 4);
    assert_shows(stage, "CPU busy");
}

static void trees_open_and_show_the_critical_path(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(80, 24);
    stage_type(stage, "x");
    assert_shows(stage, "94.0% .*● *▾ ingest.*\n.*● *▾ main.*\n +54.0% .*● *▾ walk ↻");
    assert_shows(stage, "34.0% +34.0% .*● +hash");
    assert_hides(stage, "●.*parse");
    stage_type(stage, "\t");
    assert_shows(stage, "60.0% .*▾ copy.*\n +40.0% .* parse");
    stage_type(stage, "h");
    assert_hides(stage, "parse");
    stage_type(stage, "/rotate\r");
    assert_shows(stage, "▾ step.*\n.* rotate");
}

static void the_flame_graph_zooms_and_searches(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(100, 24);
    stage_type(stage, "f");
    assert_shows(stage, "^▏walk ↻ {47}▏parse {34}▏rota…\n▏main {89}▏main \n▏ingest");
    stage_type(stage, "kkkl\r");
    assert_shows(stage, "^▏copy {95}\n▸parse {94}\n");
    stage_type(stage, "\033/copy\r");
    assert_shows(stage, "60.0% matches");
}

static void a_function_goes_back_to_the_timeline(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(80, 24);
    stage_type(stage, "\r/rotate\rt");
    assert_shows(stage, "^▸ rotate.*\n  max 100%(.|\n)*┘(⣀){20}⣿⣿⣿(⣀){27} ");
    assert_shows(stage, "30 samples +in rotate");
    stage_key(stage, INPUT_DELETE, 1);
    assert_shows(stage, "^▸ CPU busy");
}

static void flaws_and_missing_names_are_said(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage_busy(stage, 1000, 50);
    stage_run(stage, 0, 1000, 10, "ingest", "…;main;lib:?");
    writer_add_losses(stage->script->writer, stage->script->profile, script_ns(500),
                      (Losses){7, 3});
    assert_shows(stage, "lost 7");
    stage_type(stage, "\r");
    assert_shows(stage, "100 samples, 7 lost, 3 skipped, 100 truncated");
    assert_shows(stage, "Names are missing in lib.so \\(100.0%\\):\\s+it is stripped");
}

static void a_chart_opens_its_own_profile(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    const Metric faults = {"mem.page_faults", "Page faults", "faults", UNIT_PER_SECOND, 0, 0, 0, 0};
    const Metric queue = {"sched.run_queue", "Run queue", "queued", UNIT_COUNT, 0, 0, 0, 0};
    stage_poll(stage, (Reading[]){{&faults, 9}, {&queue, 1}}, 2);
    stage_run(stage, 0, 250, 10, "ingest", "main;compute");
    stage->script->profile = writer_add_profile(stage->script->writer,
                                                &(Profile){"faults", "page-faults", UNIT_COUNT, 0});
    stage_run(stage, 0, 250, 10, "ingest", "main;grow");
    assert_shows(stage, "cpu: (.|\n)*compute");
    stage_type(stage, "j\r");
    assert_shows(stage, "faults: (.|\n)*grow");
    stage_type(stage, "ej\r");
    assert_shows(stage, "cpu: (.|\n)*compute");
}

static void the_heap_shows_where_the_profile_has_no_samples(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_with_everything(80, 24);
    stage_busy(stage, 21000, 0);
    const Task task = script_task(7, "steady");
    stage->script->profile = 2;
    script_sample(stage->script, (Sample){script_ns(20500), 4096}, &task, "main;late");
    stage->options.selection = script_range(20000, 21000);
    stage_type(stage, "P");
    stage_key(stage, INPUT_BACK_TAB, 1);
    assert_shows(stage, "cpu: 0 samples(.|\n)*Allocated +4.00 KiB +100.0% late");
}

static void a_row_stays_chosen_while_others_overtake_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage->options.live = true;
    stage_busy(stage, 2000, 50);
    stage_run(stage, 0, 600, 10, "ingest", "first");
    stage_run(stage, 600, 1000, 10, "ingest", "chosen");
    stage_type(stage, "\rj");
    stage_run(stage, 1000, 2000, 10, "ingest", "late");
    stage->now_ns += 60 * NS_PER_S;
    assert_shows(stage, "late.*\n.*first.*\n.*chosen");
    stage_type(stage, "\r");
    assert_shows(stage, "20.0% self +chosen");
}

static void the_chooser_finds_a_metric(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage_hot_cpu(stage, 1000, 256, 137);
    stage_type(stage, "/busy 13\r");
    assert_shows(stage, "13 found.*\n \\[ \\] cpu.13.busy");
    stage_type(stage, "\r");
    assert_shows(stage, "^▸ cpu.13.busy");
}

static void the_hottest_sensor_shows_its_limits(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage->options.live = true;
    const Metric cool = {"sensor.a.board", "Board", "cpu", UNIT_CELSIUS, 1, 0, 0, 0};
    const Metric hot = {"sensor.a.die", "Die", "cpu", UNIT_CELSIUS, 1, 0, 80, 65261};
    stage_poll(stage, (Reading[]){{&cool, 30}, {&hot, 61}}, 2);
    assert_shows(stage, "Die .* high 80 ?°C(.|\n)*╌╌╌");
    assert_hides(stage, "Board|critical");
}

static void a_warning_keeps_its_command_on_one_line(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(80, 24);
    writer_add_notice(stage->script->writer,
                      &(Notice){"No functions are shown, because sampling needs a privilege; "
                                "run: sudo sysctl kernel.perf_event_paranoid=0",
                                true});
    assert_shows(stage, "^ sudo sysctl kernel.perf_event_paranoid=0 +$");
    stage_type(stage, "\033");
    assert_hides(stage, "sysctl");
    stage_type(stage, "m");
    assert_shows(stage, "^ sudo sysctl kernel.perf_event_paranoid=0 +$");
}

static void odd_names_stay_text_and_in_their_columns(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage_busy(stage, 1000, 50);
    stage_run(stage, 0, 600, 10, "\033[31mX\n\xff", "plain");
    stage_run(stage, 600, 1000, 11, "日本語", "関数関数関数関数関数関数関数関数関数関数");
    stage_type(stage, "\rgg");
    assert_shows(stage, "\\\\x1b\\[31mX\\\\n\\\\xff 10");
    stage_type(stage, "ggggg");
    assert_shows(stage, "関数.*….*関数 +app +日本語 11");
    const Canvas *canvas = &stage->app.canvas;
    int columns[2] = {0};
    for (int row = 0; row < 2; row++)
        for (int x = 1; x < canvas->width; x++)
            if (canvas_row(canvas, 5 + row)[x].glyph == 'p' &&
                canvas_row(canvas, 5 + row)[x - 1].glyph == 'p')
                columns[row] = x;
    assert_int_not_equal(columns[0], 0);
    assert_int_equal(columns[0], columns[1]);
}

static void the_deepest_stack_can_be_walked(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    g_autoptr(GString) folded = g_string_new(NULL);
    for (int i = 0; i < 8000; i++)
        g_string_append(folded, "down;");
    g_string_append(folded, "bottom");
    stage_busy(stage, 250, 50);
    stage_run(stage, 0, 100, 10, "deep", folded->str);
    stage_type(stage, "x");
    assert_shows(stage, "from level 79(.|\n)*● +bottom");
    stage_type(stage, "f");
    stage_key(stage, INPUT_END, 1);
    assert_shows(stage, "▸bottom +\n▏down ↻");
}

static void writing_asks_before_it_overwrites(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = burst(80, 24);
    writer_flush(stage->script->writer);
    g_autofree char *path = script_write_file(stage->script);
    stage->options.selection = script_range(2000, 2300);
    for (int overwrite = 0; overwrite < 2; overwrite++) {
        stage_type(stage, "w");
        assert_shows(stage, "Write the selection to: 20231114-221322.drill");
        stage_type(stage, path);
        stage_type(stage, "\r");
        assert_shows(stage, "Overwrite\\? \\(y/n\\)");
        stage_type(stage, overwrite ? "y" : "n");
        assert_true(save_job_finish(&stage->app.save_job, NULL));
        g_autoptr(Store) saved = store_open(path, NULL);
        g_autofree char *samples = script_dump(saved, TIME_RANGE_ALL);
        assert_true((strstr(samples, "parse") == NULL) == overwrite);
        assert_true((strstr(samples, "rotate") != NULL) || !overwrite);
    }
    g_unlink(path);
}

static void random_input_at_any_size_is_survived(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    size_t bindings = 0;
    while (keymap_binding(bindings) != NULL)
        bindings++;
    for (int round = 0; round < 12; round++) {
        g_autoptr(Stage) stage = round < 2 ? stage_new(80, 24) : burst(80, 24);
        stage->options.live = round % 2 == 0;
        stage->options.ascii = round % 3 == 0;
        for (int step = 0; step < 1500; step++) {
            const Binding *binding =
                keymap_binding((size_t)g_rand_int_range(random, 0, (int)MAX(bindings, 1)));
            if (binding->request == REQUEST_QUIT) {
                stage->width = g_rand_int_range(random, 1, g_rand_boolean(random) ? 12 : 200);
                stage->height = g_rand_int_range(random, 1, g_rand_boolean(random) ? 8 : 50);
            } else if (binding->request == REQUEST_WRITE) {
                stage_busy(stage, stage->polled_ms + (stage->options.live ? 500 : 0), step % 100);
                stage->now_ns += 2 * NS_PER_S;
            } else if (step % 4 == 0) {
                stage_mouse(stage, (MouseAction)g_rand_int_range(random, 0, MOUSE_WHEEL_DOWN + 1),
                            g_rand_int_range(random, -1, stage->width + 1),
                            g_rand_int_range(random, -1, stage->height + 1));
            } else {
                stage_key(stage, binding->keys[0], 1);
            }
            if (stage->options.ascii)
                assert_true(g_str_is_ascii(stage_text(stage)));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_select_a_burst_exactly),
        cmocka_unit_test(a_drag_selects_in_either_direction),
        cmocka_unit_test(one_interval_is_one_dot_at_any_zoom),
        cmocka_unit_test(a_gap_is_blank_and_zero_is_a_line),
        cmocka_unit_test(scrolling_keeps_each_value_in_its_dot),
        cmocka_unit_test(samples_that_come_before_their_counters_leave_no_gap),
        cmocka_unit_test(a_paused_view_stays_and_gains_late_samples),
        cmocka_unit_test(a_replay_plays_at_the_chosen_speed),
        cmocka_unit_test(hotspots_sort_search_and_narrow),
        cmocka_unit_test(trees_open_and_show_the_critical_path),
        cmocka_unit_test(the_flame_graph_zooms_and_searches),
        cmocka_unit_test(a_function_goes_back_to_the_timeline),
        cmocka_unit_test(flaws_and_missing_names_are_said),
        cmocka_unit_test(a_chart_opens_its_own_profile),
        cmocka_unit_test(the_heap_shows_where_the_profile_has_no_samples),
        cmocka_unit_test(a_row_stays_chosen_while_others_overtake_it),
        cmocka_unit_test(the_chooser_finds_a_metric),
        cmocka_unit_test(the_hottest_sensor_shows_its_limits),
        cmocka_unit_test(a_warning_keeps_its_command_on_one_line),
        cmocka_unit_test(odd_names_stay_text_and_in_their_columns),
        cmocka_unit_test(the_deepest_stack_can_be_walked),
        cmocka_unit_test(writing_asks_before_it_overwrites),
        cmocka_unit_test(random_input_at_any_size_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

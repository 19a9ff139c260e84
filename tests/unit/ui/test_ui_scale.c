/* Long recordings, slow queries and many CPUs. */
#include <stdio.h>

#include "check.h"
#include "stage.h"

#define HOUR_MS UINT64_C(3600000)
/* Of 256 intervals, in the long night. */
#define STRETCHES (10 * HOUR_MS / STAGE_INTERVAL_MS / 256)

static void the_cursor_moves_before_the_pane_fills(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_with_everything(100, 30);
    stage_type(stage, "n");
    assert_shows(stage, "22:13:25.00 – 22:13:26.00(.|\n)*lib.so");
    stage->patience = 0;
    stage_type(stage, "a");
    assert_shows(stage, "CPU busy(.|\n)*22:13:20 – 22:13:40 \\(20 s\\) *\n\\s*Reading");
    assert_hides(stage, "lib.so|samples");
    assert_false(stage->app.waiting);
    assert_int_equal(stage->app.wake_ns, 0);
    stage->patience = STAGE_PATIENT;
    assert_shows(stage, "\\(20 s\\) .* 2,300 samples");
    assert_true(stage->app.wake_ns == UINT64_MAX);
}

static void a_refresh_that_is_given_up_keeps_what_was_there(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage->options.live = true;
    stage_busy(stage, 2000, 50);
    stage_run(stage, 0, 1000, 10, "ingest", "early");
    stage_type(stage, "\r");
    stage_run(stage, 1000, 2000, 10, "ingest", "late");
    stage->now_ns += 60 * NS_PER_S;
    stage->patience = 0;
    assert_shows(stage, "100 samples(.|\n)*early");
    stage->patience = STAGE_PATIENT;
    assert_shows(stage, "200 samples(.|\n)*late");
}

static void a_window_takes_over_what_the_pane_has_counted(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_with_everything(80, 24);
    stage_text(stage);
    stage->patience = 0;
    stage_type(stage, "\r");
    assert_shows(stage, "Hotspots(.|\n)*87.0% .* tick");
    stage_type(stage, "\r");
    assert_shows(stage, "called by");
}

static void a_huge_bottom_up_tree_leaves_out_only_light_callers(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    g_autoptr(GString) deep = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(deep, "down;");
    const Task task = script_task(10, "ingest");
    for (uint64_t i = 0; i < 100; i++) {
        g_autofree char *folded = g_strdup_printf("top;%sleaf%d.", deep->str, (int)i);
        script_sample(stage->script, (Sample){script_ns(i), i == 0 ? NS_PER_S : 1}, &task, folded);
    }
    stage_busy(stage, 1000, 50);
    stage_type(stage, "\r\t\t/top\r");
    assert_shows(stage, "100.0% +█+ +top ");
    stage_type(stage, "/leaf7.\r");
    /* Each opens a branch or steps into it, and about 500 levels fit the budget. */
    int presses = 0;
    while (presses++ < 600 && strstr(stage_text(stage), "… down") == NULL)
        stage_key(stage, INPUT_RIGHT, 1);
    assert_shows(stage, "<0.1% .*… down");
}

static int next_of(const Stage *stage, const char *keys)
{
    InputEvent typed[8];
    for (size_t i = 0; keys[i] != '\0'; i++)
        typed[i] = (InputEvent){.key = keys[i]};
    return app_next_input(&stage->app, typed, (guint)strlen(keys));
}

static void keys_wait_for_a_window_unless_they_leave_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_with_everything(80, 24);
    stage->patience = 0;
    stage_type(stage, "x");
    assert_shows(stage, "Top-down(.|\n)*Reading");
    assert_int_equal(next_of(stage, "jj"), -1);
    assert_int_equal(next_of(stage, "jjq"), 2);
    assert_int_equal(next_of(stage, "\033j"), 0);
    assert_int_equal(next_of(stage, "\r\033"), -1);
    assert_int_equal(next_of(stage, "/q"), -1);
    stage->patience = STAGE_PATIENT;
    assert_shows(stage, "● +tick");
    assert_int_equal(next_of(stage, "jj"), 0);
}

/* Once the files that code and source come from have been looked for. */
static const char *settled_text(Stage *stage)
{
    stage_text(stage);
    for (int round = 0; round < 2; round++) {
        code_loader_wait(stage->app.code_loader, 60 * NS_PER_S);
        stage_text(stage);
    }
    return stage->text->str;
}

/* As the loop does it: a hurried key and frame, and a patient frame only where keys must wait. */
static void press_in_a_hurry(Stage *stage, int key, GRand *random)
{
    stage->patience = (uint64_t)g_rand_int_range(random, 0, g_rand_boolean(random) ? 4 : 40);
    app_input(&stage->app, &(InputEvent){.key = key});
    stage_text(stage);
    stage->patience = STAGE_PATIENT;
    if (stage->app.waiting)
        settled_text(stage);
    assert_false(stage->app.waiting);
}

static void giving_up_changes_nothing_but_when_results_come(G_GNUC_UNUSED void **state)
{
    static const char keys[] = "hhlljjk\r\r\r\t\t\t\033\033\033 anNB+-zugsExbfdPCtiLMD";
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(Stage) calm = stage_with_everything(100, 30);
    g_autoptr(Stage) hurried = stage_with_everything(100, 30);
    stage_text(calm);
    stage_text(hurried);
    for (int step = 0; step < 600; step++) {
        const int key = (uint8_t)keys[g_rand_int_range(random, 0, sizeof keys - 1)];
        app_input(&calm->app, &(InputEvent){.key = key});
        const char *expected = settled_text(calm);
        press_in_a_hurry(hurried, key, random);
        if (step % 3 != 0 || strcmp(settled_text(hurried), expected) == 0)
            continue;
        fprintf(stderr, "%s%s", expected, hurried->text->str);
        fail_msg("the screens differ at step %d", step);
    }
}

static void scrolling_back_shows_what_a_fresh_screen_would(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stepped = stage_with_everything(80, 24);
    g_autoptr(Stage) at_once = stage_with_everything(80, 24);
    Stage *const both[] = {stepped, at_once};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        stage_type(both[i], "\rt++");
        stage_key(both[i], INPUT_END, 1);
    }
    for (int i = 0; i < 150; i++)
        stage_type(stepped, "h");
    stage_key(at_once, 'h', 150);
    assert_string_equal(stage_text(stepped), stage_text(at_once));
}

/* Ten quiet hours, with a spike after a minute and another near the end. */
static Stage *long_night(void)
{
    Stage *stage = stage_new(80, 24);
    for (uint64_t ms = 0; ms < 10 * HOUR_MS; ms += 5000)
        stage_busy(stage, ms + 5000, ms == 60000 || ms == 9 * HOUR_MS ? 95 : 10);
    return stage;
}

/* A search asks for time once for each stretch that it looks at. */
static uint64_t work_for(Stage *stage, const char *keys)
{
    stage->patience = STAGE_PATIENT - 1;
    stage_type(stage, keys);
    stage_text(stage);
    return STAGE_PATIENT - 1 - stage->patience;
}

static void spikes_cost_by_their_distance_and_not_by_the_recording(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = long_night();
    assert_in_range(work_for(stage, ""), 1, STRETCHES / 2);
    assert_in_range(work_for(stage, "n"), 1, STRETCHES / 2);
    assert_shows(stage, "22:14:20 – .*22:14:25 \\(5 s\\)");

    stage->patience = 100;
    stage_type(stage, "n");
    assert_shows(stage, "Looking for a spike");
    assert_true(stage->app.waiting);
    stage_type(stage, "\033");
    stage->patience = STAGE_PATIENT;
    assert_shows(stage, "22:14:20 – .*22:14:25");
    stage_type(stage, "n");
    assert_shows(stage, "07:13:20 – .*07:13:25");
    stage_type(stage, "n");
    assert_shows(stage, "No later spike");
    stage_type(stage, "N");
    assert_shows(stage, "22:14:20 – .*22:14:25");
}

static void days_are_named_and_downtime_is_a_gap(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    for (uint64_t day = 0; day < 4; day++) {
        const uint64_t from_ms = stage->polled_ms = day * 24 * HOUR_MS;
        stage_busy(stage, from_ms + 2000, 50);
        stage_run(stage, from_ms, from_ms + 2000, 10, "ingest", "main;parse");
    }
    assert_shows(stage, "┴Nov 15─+┴Nov 16─+┴Nov 17");
    assert_shows(stage, "Nov 14 22:13:20 – Nov 17 22:13:22 \\(3 days\\)");
    stage_type(stage, "\rtll");
    assert_shows(stage, "Nothing was recorded at this time");
    assert_shows(stage, "^▸ parse(.*\n)+?.*┘\\S {10,}\\S {10,}\\S {10,}\\S *\n");
    stage_type(stage, "llll+++");
    assert_shows(stage, "┴Nov 15 \\d\\d:00─.*┴\\d\\d:00");
}

static Stage *one_hot_among_256(int width, int height)
{
    Stage *stage = stage_new(width, height);
    stage->options.live = true;
    stage_hot_cpu(stage, 1000, 256, STAGE_ALL_CPUS);
    stage_hot_cpu(stage, 3000, 256, 137);
    const Task spinner = script_task(10, "spinner");
    for (uint64_t ms = 1005; ms < 3000; ms += 10)
        script_sample(stage->script, (Sample){script_ns(ms), 10 * NS_PER_MS, 137}, &spinner,
                      "main;spin");
    stage_run(stage, 0, 3000, 12, "others", "main;trickle");
    return stage;
}

static void one_hot_cpu_is_found_and_drilled(G_GNUC_UNUSED void **state)
{
    for (int big = 0; big < 2; big++) {
        g_autoptr(Stage) stage = one_hot_among_256(big ? 160 : 80, big ? 50 : 24);
        assert_shows(stage, "256 CPUs +busiest┐ +▇▇▇▇▇▇\n  100% on CPU 137 +│ +▇▇····\n");
        assert_shows(stage, "trickle");
        stage_type(stage, "j");
        assert_shows(stage, "200 samples +in CPU 137(.|\n)*100.0% .* spin ");
        stage_type(stage, "\r");
        assert_shows(stage, "› CPU 137(.|\n)*100.0% .* spin .* spinner 10");
        assert_hides(stage, "trickle");
    }
}

static void every_cpu_has_its_number_in_the_grid(G_GNUC_UNUSED void **state)
{
    for (int big = 0; big < 2; big++) {
        g_autoptr(Stage) stage = one_hot_among_256(big ? 160 : 80, big ? 50 : 24);
        stage_type(stage, "jC");
        assert_shows(stage, "CPU 137: avg 100%(.|\n)*^ +0( +2·){16} *\n");
        assert_shows(stage, "^ +128( +2·){9} *100▇( +2·){6} *\n(.|\n)*^ +240( +2·){16}");
        stage_type(stage, ".");
        assert_shows(stage, "CPU 0: avg 2");
        stage_type(stage, "\r");
        assert_shows(stage, "› CPU 0(.|\n)*100.0% .* trickle");
        stage_type(stage, "\033jl");
        assert_shows(stage, "CPU 17: ");
    }
}

static void the_chart_of_one_cpu_leads_to_its_samples(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = one_hot_among_256(80, 24);
    stage_type(stage, "/cpu.137\r\r");
    assert_shows(stage, "200 samples +in CPU 137");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cursor_moves_before_the_pane_fills),
        cmocka_unit_test(a_refresh_that_is_given_up_keeps_what_was_there),
        cmocka_unit_test(a_window_takes_over_what_the_pane_has_counted),
        cmocka_unit_test(a_huge_bottom_up_tree_leaves_out_only_light_callers),
        cmocka_unit_test(keys_wait_for_a_window_unless_they_leave_it),
        cmocka_unit_test(giving_up_changes_nothing_but_when_results_come),
        cmocka_unit_test(scrolling_back_shows_what_a_fresh_screen_would),
        cmocka_unit_test(spikes_cost_by_their_distance_and_not_by_the_recording),
        cmocka_unit_test(days_are_named_and_downtime_is_a_gap),
        cmocka_unit_test(one_hot_cpu_is_found_and_drilled),
        cmocka_unit_test(every_cpu_has_its_number_in_the_grid),
        cmocka_unit_test(the_chart_of_one_cpu_leads_to_its_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

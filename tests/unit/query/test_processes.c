#include <math.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/query/leaders.h"
#include "drilltop/query/processes.h"
#include "drilltop/query/save.h"
#include "drilltop/query/select.h"
#include "ui/stage.h"

#define MIB (INT64_C(1) << 20)
#define HEX64 "3f2a9c1b7d4e00112233445566778899aabbccddeeff00112233445566778899"

static const Task DB = {
    101, 10, 10, 5 * NS_PER_S, "db", "", "/system.slice/db.service", "sql", "/bin/db --port 7"};
static const Task IDLE = {102,   11, 11, 6 * NS_PER_S, "idle", "", "/system.slice/db.service",
                          "sql", ""};
static const Task JOB = {103, 12, 12, SCRIPT_START_NS + NS_PER_S, "job", "", "/jobs", "ann", ""};
static const Task HEIR = {104,     12,    12, SCRIPT_START_NS + 3 * NS_PER_S, "\033[31mheir", "",
                          "/jobs", "ann", ""};

static void add(Script *script, const Task *task, uint64_t from_ms, uint64_t to_ms, uint64_t cpu_ms,
                int64_t rss_mib, int64_t growth_mib, uint32_t flags)
{
    const Usage usage = {script_range(from_ms, to_ms),
                         {[AMOUNT_CPU_NS] = cpu_ms * NS_PER_MS},
                         growth_mib * MIB,
                         (uint64_t)(rss_mib * MIB),
                         2,
                         flags};
    writer_add_usage(script->writer, &usage, task);
}

/* Four seconds, in which the database grows, a job comes and goes, and another gets its pid. */
static Stage *stage_story(int width, int height)
{
    Stage *stage = stage_new(width, height);
    Script *script = stage->script;
    add(script, &DB, 0, 0, 0, 100, 0, USAGE_KEYFRAME);
    add(script, &IDLE, 0, 0, 0, 500, 0, USAGE_NO_IO);
    add(script, &JOB, 1000, 2000, 900, 8, 8, USAGE_EXITED);
    add(script, &DB, 1000, 3000, 1000, 140, 40, 0);
    add(script, &HEIR, 3000, 4000, 100, 4, 4, 0);
    stage_busy(stage, 4000, 50);
    writer_flush(script->writer);
    return stage;
}

static void assert_table(Store *store, TimeRange window, bool by_cgroup, const char *expected)
{
    g_autoptr(ProcessTable) table = process_table_new(store, window, &FILTER_NONE, by_cgroup);
    process_table_sort(table, PROCESS_KEY_CPU);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < table->rows->len; i++) {
        const ProcessRow *row = &g_array_index(table->rows, ProcessRow, i);
        g_string_append_printf(text, "%s %.0f%% %.0f%+.0f%s;", row->task.process_name,
                               process_cpu_percent(table, row), (double)row->usage.rss_bytes / MIB,
                               (double)row->usage.growth_bytes / MIB,
                               (row->usage.flags & USAGE_EXITED) != 0 ? " exited" : "");
    }
    assert_string_equal(text->str, expected);
}

static void windows_cut_usage_and_keep_the_idle(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_story(80, 24);
    Store *store = stage->script->store;
    assert_table(store, script_range(0, 1000), false, "idle 0% 500+0;db 0% 100+0;");
    assert_table(store, script_range(1000, 1500), false,
                 "job 90% 4+4;db 50% 110+10;idle 0% 500+0;");
    assert_table(store, script_range(2000, 3000), false, "db 50% 140+20;idle 0% 500+0;");
    assert_table(store, script_range(0, 4000), false,
                 "db 25% 140+40;job 22% 8+8 exited;\033[31mheir 2% 4+4;idle 0% 500+0;");
    assert_table(store, script_range(1500, 2500), true,
                 "/system.slice/db.service 50% 630+20;/jobs 45% 0-4 exited;");
}

static void a_saved_stretch_has_the_same_table(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_story(80, 24);
    g_autofree char *path = script_write_file(stage->script);
    assert_true(store_save(stage->script->store, script_range(2500, 3500), path, true, NULL));
    g_autoptr(Store) saved = store_open(path, NULL);
    const char *expected = "db 25% 140+10;\033[31mheir 5% 2+2;idle 0% 500+0;";
    assert_table(stage->script->store, script_range(2500, 3500), false, expected);
    assert_table(saved, TIME_RANGE_ALL, false, expected);
    unlink(path);
}

static void the_table_outlives_dropped_history(G_GNUC_UNUSED void **state)
{
    g_autoptr(Script) script = script_new(64 << 10, 256 << 10);
    for (uint64_t ms = 0; ms < 9000000; ms += 1000) {
        if (ms % 100000 == 0)
            add(script, &IDLE, ms, ms, 0, 500, 0, USAGE_KEYFRAME);
        add(script, &DB, ms, ms + 1000, 100, 100, 0, 0);
        writer_flush(script->writer);
    }
    assert_true(store_span(script->store).from_ns > script_ns(1000000));
    assert_table(script->store, script_range(8990000, 9000000), false,
                 "db 10% 100+0;idle 0% 500+0;");
}

static void assert_chart(Store *store, Filter filter, ProcessKey key, const char *expected)
{
    uint64_t edges_ns[9];
    double values[8];
    for (size_t i = 0; i < G_N_ELEMENTS(edges_ns); i++)
        edges_ns[i] = script_ns(i * 500);
    process_timeline(store, &filter, key, edges_ns, G_N_ELEMENTS(values), values);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        g_string_append_printf(text, isnan(values[i]) ? "- " : "%.0f ",
                               values[i] / (key == PROCESS_KEY_RSS ? (double)MIB : 1));
    assert_string_equal(text->str, expected);
}

static void charts_have_gaps_outside_a_life(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_story(80, 24);
    Store *store = stage->script->store;
    Filter filter = FILTER_NONE;
    filter.pid = 12;
    assert_chart(store, filter, PROCESS_KEY_CPU, "- - 90 90 - - 10 10 ");
    filter.process_start_ns = JOB.start_ns + 9 * NS_PER_MS;
    assert_chart(store, filter, PROCESS_KEY_RSS, "- - 4 8 - - - - ");
    filter = FILTER_NONE;
    filter.cgroup = DB.cgroup;
    assert_chart(store, filter, PROCESS_KEY_RSS, "600 600 610 620 630 640 640 640 ");
    filter.pid = IDLE.pid;
    assert_chart(store, filter, PROCESS_KEY_IO, "- - - - - - - - ");
}

static void units_and_containers_are_named(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"/", ""},
        {"", ""},
        {"/system.slice/nginx.service", "nginx.service"},
        {"/system.slice/systemd-udevd.service/udev", "systemd-udevd.service"},
        {"/user.slice/user@1000.service/app.slice/a\\x2db.scope", "a-b.scope"},
        {"/system.slice/docker-" HEX64 ".scope/init.scope", "docker 3f2a9c1b7d4e"},
        {"/docker/" HEX64, "docker 3f2a9c1b7d4e"},
        {"/kubepods/burstable/pod1/" HEX64, "k8s 3f2a9c1b7d4e"},
        {"/kubepods.slice/cri-containerd-" HEX64 ".scope", "containerd 3f2a9c1b7d4e"},
        {"/machine.slice/libpod-" HEX64 ".scope/container", "podman 3f2a9c1b7d4e"},
        {"/lxc.payload.web/system.slice/cron.service", "lxc web"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *unit = cgroup_unit_name(cases[i][0]);
        assert_string_equal(unit, cases[i][1]);
    }
}

static void the_screen_sorts_searches_narrows_and_pins(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_story(160, 40);
    Task sampled = script_task(DB.pid, "db");
    sampled.start_ns = DB.start_ns + 4 * NS_PER_MS;
    script_sample(stage->script, (Sample){script_ns(1500), 1000}, &sampled, "main;run_query");
    stage_run(stage, 1000, 2000, 12, "job", "main;crunch");
    stage_type(stage, "au");
    assert_shows(stage, "4 processes \\(1 exited\\)");
    assert_shows(stage, "10 sql +25.0% +140 MiB +\\+40.0 MiB .* db.service +db --port 7");
    stage_type(stage, "\rs");
    assert_shows(stage, "command *\n. +11 sql .* \\? +\\? .*idle");
    assert_shows(stage, "\\\\x1b\\[31mheir");
    stage_type(stage, "/port\r");
    assert_hides(stage, "idle");
    stage_type(stage, "\r");
    assert_shows(stage, "› db 10(.|\n)*run_query");
    assert_hides(stage, "crunch");
    stage_key(stage, INPUT_ESCAPE, 1);
    stage_type(stage, "t");
    assert_shows(stage, "RSS: db 10(.|\n)*max 140 MiB");
    stage_type(stage, "u\r");
    assert_shows(stage, "1 process in 1 cgroup");
}

static void add_titled(Script *script, const char *title, uint64_t from_ms, uint64_t to_ms,
                       uint64_t cpu_ms, uint32_t flags)
{
    Task task = DB;
    task.serial = g_str_hash(title);
    task.command = title;
    add(script, &task, from_ms, to_ms, cpu_ms, 1, 0, flags);
}

static void assert_title(Store *store, uint64_t from_ms, uint64_t to_ms, const char *title,
                         bool is_old)
{
    g_autoptr(ProcessTable) table =
        process_table_new(store, script_range(from_ms, to_ms), &FILTER_NONE, false);
    const ProcessRow *row = &g_array_index(table->rows, ProcessRow, 0);
    assert_string_equal(row->task.command, title);
    assert_int_equal((row->usage.flags & USAGE_OLD_COMMAND) != 0, is_old);
}

static void a_title_is_that_of_the_window_or_is_marked(G_GNUC_UNUSED void **state)
{
    g_autoptr(Stage) stage = stage_new(160, 40);
    Script *script = stage->script;
    add_titled(script, "idle", 0, 0, 0, USAGE_KEYFRAME);
    add_titled(script, "UPDATE", 2010, 2260, 200, 0);
    add_titled(script, "UPDATE", 2260, 5010, 2750, 0);
    add_titled(script, "idle", 5010, 5260, 100, 0);
    add_titled(script, "waiting", 10010, 10260, 0, 0);
    add_titled(script, "waiting", 15010, 15260, 1, USAGE_OLD_COMMAND);
    stage_busy(stage, 16000, 50);
    writer_flush(script->writer);
    Store *store = script->store;
    assert_title(store, 0, 2100, "idle", false);
    assert_title(store, 2000, 2250, "UPDATE", false);
    assert_title(store, 2000, 5100, "UPDATE", false);
    assert_title(store, 2000, 5500, "UPDATE", true);
    assert_title(store, 6000, 10000, "idle", false);
    assert_title(store, 6000, 14000, "waiting", false);
    assert_title(store, 15500, 16000, "waiting", true);
}

/* A process that lives through that stretch, and grows and writes by so much. */
static void add_brief(Script *script, int32_t pid, const char *name, uint64_t from_ms,
                      uint64_t to_ms, uint64_t mib)
{
    Task task = script_task(pid, name);
    task.start_ns = script_ns(from_ms);
    const Usage usage = {script_range(from_ms, to_ms),
                         {[AMOUNT_WRITTEN_BYTES] = mib * MIB},
                         (int64_t)mib * MIB,
                         mib * MIB,
                         1,
                         USAGE_EXITED};
    writer_add_usage(script->writer, &usage, &task);
    writer_add_sample(script->writer, script->profile,
                      &(Sample){script_ns(from_ms), mib, .task = &task}, NULL, NULL);
}

static void add_server(Script *script, uint64_t mib, uint64_t cancelled_mib)
{
    const Usage usage = {
        script_range(0, 4000),
        {[AMOUNT_WRITTEN_BYTES] = mib * MIB, [AMOUNT_CANCELLED_BYTES] = cancelled_mib * MIB},
        (int64_t)mib * MIB,
        mib * MIB,
        1};
    writer_add_usage(script->writer, &usage, &DB);
    writer_add_sample(script->writer, script->profile, &(Sample){script_ns(1), mib, .task = &DB},
                      NULL, NULL);
}

/* PROCESS_KEY_CPU stands for the samples. */
static void assert_leaders(Script *script, ProcessKey key, const char *expected)
{
    writer_flush(script->writer);
    const Query query = {store_profile(script->store, 0), script_range(0, 4000), FILTER_NONE};
    g_autoptr(Tally) tally = tally_new(script->store, &query);
    g_autoptr(ProcessTable) table =
        process_table_new(script->store, query.window, &FILTER_NONE, false);
    g_autofree char *text = key == PROCESS_KEY_CPU ? holders_describe(tally, query.window)
                                                   : leaders_describe(table, key);
    assert_string_equal(text, expected);
}

static void short_lived_processes_add_up(G_GNUC_UNUSED void **state)
{
    g_autoptr(Script) script = script_new(0, 0);
    add_server(script, 100, 0);
    /* Two at a time. */
    for (int32_t i = 0; i < 40; i++)
        add_brief(script, 100 + i, "cc1", (uint64_t)i / 2 * 200, (uint64_t)i / 2 * 200 + 200, 10);
    assert_leaders(script, PROCESS_KEY_CPU, "cc1 [40 processes] (80%), db 10 (20%)");
    assert_leaders(script, PROCESS_KEY_IO,
                   "disk I/O by cc1 [40 processes] (400 MiB), db 10 (100 MiB)");
    assert_leaders(script, PROCESS_KEY_GROWTH,
                   "growth of db 10 (100 MiB), cc1 [40 processes] (20.0 MiB)");
    add_brief(script, 200, "cc1", 0, 4000, 500);
    assert_leaders(script, PROCESS_KEY_CPU, "cc1 200 (50%), cc1 [40 processes] (40%), db 10 (10%)");
}

static void short_lived_processes_of_many_names_add_up(G_GNUC_UNUSED void **state)
{
    g_autoptr(Script) script = script_new(0, 0);
    add_server(script, 20, 0);
    add_brief(script, 50, "first", 0, 100, 11);
    add_brief(script, 51, "second", 0, 100, 9);
    for (int32_t i = 0; i < 30; i++) {
        g_autofree char *name = g_strdup_printf("test%d", i);
        add_brief(script, 100 + i, name, 0, 100, 2);
    }
    assert_leaders(
        script, PROCESS_KEY_CPU,
        "[short-lived] [30 processes] (60%), db 10 (20%), first 50 (11%), second 51 (9%)");
}

static void only_what_the_disks_bear_out_is_called_disk_io(G_GNUC_UNUSED void **state)
{
    static const Metric WRITE = {"disk.sda.write", "sda write", "blocked", UNIT_BYTES_PER_SECOND};
    g_autoptr(Script) script = script_new(0, 0);
    writer_add_readings(script->writer, script_range(0, 4000), &(Reading){&WRITE, 6.5 * MIB}, 1);
    add_server(script, 700, 675);
    assert_leaders(script, PROCESS_KEY_IO, "disk I/O by db 10 (25.0 MiB)");
    add_brief(script, 50, "sort", 0, 100, 475);
    assert_leaders(
        script, PROCESS_KEY_IO,
        "disks wrote 26.0 MiB; more was dirtied in the cache by sort 50 (95%), db 10 (5%)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_cut_usage_and_keep_the_idle),
        cmocka_unit_test(a_saved_stretch_has_the_same_table),
        cmocka_unit_test(the_table_outlives_dropped_history),
        cmocka_unit_test(charts_have_gaps_outside_a_life),
        cmocka_unit_test(a_title_is_that_of_the_window_or_is_marked),
        cmocka_unit_test(short_lived_processes_add_up),
        cmocka_unit_test(short_lived_processes_of_many_names_add_up),
        cmocka_unit_test(only_what_the_disks_bear_out_is_called_disk_io),
        cmocka_unit_test(units_and_containers_are_named),
        cmocka_unit_test(the_screen_sorts_searches_narrows_and_pins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

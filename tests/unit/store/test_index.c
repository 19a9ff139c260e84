/* A file that is read through its rollups and its index answers as its samples and readings do. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/query/hotspots.h"
#include "drilltop/query/save.h"
#include "drilltop/report/report.h"
#include "drilltop/store/follower.h"
#include "drilltop/store/names.h"
#include "indexed.h"
#include "store/reading/folder.h"
#include "store/reading/skim.h"
#include "store/recorder/rotation.h"

#define SECONDS 1500
#define RUN_SECONDS 1000
#define TRIALS 40

static const Metric METRICS[] = {
    {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1, 0, 0, 0},
    {"mem.total", "Memory", "cpu", UNIT_BYTES, 0, 0, 0, 0},
    {"sensor.chip.air", "Air", "cpu", UNIT_CELSIUS, 2, 0, 0, 0},
};

typedef struct {
    Script *script;
    char *path;
} Fixture;

static uint32_t below(GRand *random, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (gint32)limit);
}

static void add_sample(Script *script, GRand *random, uint32_t second)
{
    static const char *const roots[] = {"main", "…", "main;lib:copy", "main;?"};
    const uint32_t thread = below(random, 6);
    Task task = script_task(10 + (int32_t)thread / 2, thread < 4 ? "server" : "cron");
    task.serial = thread + 1;
    task.tid = 10 + (int32_t)thread;
    task.thread_name = thread == 1 ? "worker" : task.process_name;
    g_autofree char *stack = g_strdup_printf("%s;f%u;g%u+inlined", roots[below(random, 4)],
                                             below(random, 12), below(random, 12));
    const Sample sample = {script_ns(second * 1000 + below(random, 1000)), 100 + below(random, 900),
                           below(random, 4), below(random, 8) == 0,
                           below(random, 4) == 0 ? 300 * NS_PER_MS : 0};
    indexed_add_sample(script, random, sample, &task, stack);
}

static void add_second(Script *script, GRand *random, uint32_t second)
{
    for (uint32_t i = 0; i < 6; i++)
        add_sample(script, random, second);
    if (second % 7 == 0)
        writer_add_losses(script->writer, script->profile, script_ns(second * 1000),
                          (Losses){3, 1});
    const Task task = script_task(10, "server");
    const Usage usage = {.range = script_range(second * 1000, second * 1000),
                         .flags = second % 100 == 0 ? USAGE_KEYFRAME : 0};
    writer_add_usage(script->writer, &usage, &task);
    for (uint32_t ms = second * 1000; ms < second * 1000 + 1000 && second % 97 != 0; ms += 250) {
        const Reading readings[] = {{&METRICS[0], below(random, 1000) / 10.0},
                                    {&METRICS[1], 0x1p36 + 1},
                                    {&METRICS[2], below(random, 5000) / 100.0 - 20}};
        writer_add_readings(script->writer, script_range(ms, ms + 250), readings,
                            second > 400 && below(random, 3) > 0 ? 3 : 2);
    }
    writer_flush(script->writer);
}

static int make_recording(void **state)
{
    Script *script = script_new_of(&LABELLED_CPU, UINT64_C(128) << 10, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(Code) code = code_new("aa11", 0, 0x1000);
    g_byte_array_append(code->bytes, (const uint8_t *)"code", 4);
    writer_add_code(script->writer, code);
    for (uint32_t second = 0; second < SECONDS; second++)
        add_second(script, random, second);
    writer_finish(script->writer, script_ns((uint64_t)(SECONDS + 1) * 1000));

    *state = g_memdup2(&(Fixture){script, indexed_record(script)}, sizeof(Fixture));
    return 0;
}

static int free_recording(void **state)
{
    Fixture *fixture = *state;
    script_free(fixture->script);
    unlink(fixture->path);
    g_free(fixture->path);
    g_free(fixture);
    return 0;
}

static TimeRange any_window(GRand *random, uint32_t trial)
{
    const uint32_t a = below(random, SECONDS * 1000);
    const uint32_t b = below(random, SECONDS * 1000);
    return trial == 0 ? TIME_RANGE_ALL : script_range(MIN(a, b), MAX(a, b));
}

static void tallies_agree_for_any_window_and_filter(void **state)
{
    const Fixture *fixture = *state;
    uint32_t indexes = 0;
    g_autoptr(Store) skimmed = indexed_skim(fixture->path, &indexes);
    g_autoptr(Store) scanned = store_open(fixture->path, NULL);
    assert_in_range(indexes, 3, 4);
    assert_true(store_complete(skimmed));

    Filter filters[10];
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        filters[i] = FILTER_NONE;
    filters[1].pid = 11;
    filters[2].function = "f3";
    filters[3].comm = "cron";
    filter_add_label(&filters[4], (LabelFilter){"state", "w*", true});
    filter_add_label(&filters[5], (LabelFilter){"shard", "4096"});
    /* MetricStats cannot answer these. */
    filters[6].comm = "worker";
    filters[7].cpu = 2;
    filters[8].tid = 13;
    filter_add_label(&filters[9], (LabelFilter){"request", .from = 10, .to = 200});
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        assert_int_equal(
            indexed_expect_same(scanned, fixture->script->store, TIME_RANGE_ALL, filters[i]),
            i < 6);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t trial = 0; trial < TRIALS / 2; trial++)
        indexed_expect_same(skimmed, fixture->script->store, any_window(random, trial),
                            filters[trial % G_N_ELEMENTS(filters)]);
}

static bool count_down(void *user)
{
    uint32_t *left = user;
    *left -= *left > 0;
    return *left == 0;
}

static void an_interrupted_query_spoils_no_later_one(void **state)
{
    const Fixture *fixture = *state;
    const TimeRange window = script_range(100500, 1400500);
    for (uint32_t checks = 1; checks < 1000; checks *= 3) {
        g_autoptr(Store) store = store_open(fixture->path, NULL);
        store_set_interrupt(store, count_down, &(uint32_t){checks});
        g_autoptr(Tally) tally =
            tally_new(store, &(Query){store_find_profile(store, NULL), window, FILTER_NONE});
        g_autoptr(GArray) rows = hotspots_list_with_self(tally, GROUP_MODULE, store);
        assert_true(rows != NULL || store_interrupted(store));
        assert_true(rows == NULL || checks > 1);
        store_set_interrupt(store, NULL, NULL);
        indexed_expect_same(store, fixture->script->store, window, FILTER_NONE);
        assert_true(store_complete(store));
    }
}

static void rollups_keep_the_variance(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(Store) file = store_open(fixture->path, NULL);
    double variances[2];
    for (size_t i = 0; i < 2; i++) {
        Store *store = i == 0 ? file : fixture->script->store;
        g_autoptr(Tally) tally = tally_new(
            store, &(Query){store_find_profile(store, NULL), TIME_RANGE_ALL, FILTER_NONE});
        g_autoptr(GArray) rows = hotspots_list(tally, GROUP_PROCESS);
        variances[i] = g_array_index(rows, Hotspot, 0).variance;
    }
    assert_true(fabs(variances[0] / variances[1] - 1) < 1e-4);
}

static void the_order_of_samples_settles_no_tie_between_processes(G_GNUC_UNUSED void **state)
{
    for (int32_t first = 0; first < 2; first++) {
        g_autoptr(Script) script = script_new(0, 0);
        for (int32_t i = 0; i < 2; i++) {
            const Task task = script_task(10 + (first ^ i), "twin");
            script_sample(script, (Sample){script_ns(1), 5}, &task, "main");
        }
        writer_flush(script->writer);
        const Query query = {store_profile(script->store, 0), TIME_RANGE_ALL, FILTER_NONE};
        g_autoptr(Tally) tally = tally_new(script->store, &query);
        g_autoptr(GArray) rows = hotspots_list(tally, GROUP_FUNCTION);
        assert_int_equal(g_array_index(rows, Hotspot, 0).task->pid, 10);
    }
}

static void expect_close(double found, double expected, double slack)
{
    assert_true(isnan(expected) ? isnan(found) : fabs(found - expected) <= slack);
}

static void count_usage(const Usage *usage G_GNUC_UNUSED, const Task *task G_GNUC_UNUSED,
                        void *count)
{
    ++*(uint64_t *)count;
}

static void metrics_and_usage_agree(void **state)
{
    const Fixture *fixture = *state;
    uint32_t indexes = 0;
    g_autoptr(Store) opened = indexed_skim(fixture->path, &indexes);
    g_autoptr(Store) file = store_snapshot(opened);
    Store *live = fixture->script->store;
    assert_int_equal(store_interval_count(file), store_interval_count(live));
    assert_int_equal(store_usage_end_ns(file), store_usage_end_ns(live));
    assert_int_equal(store_span(file).to_ns, store_span(live).to_ns);

    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (uint32_t trial = 1; trial < TRIALS; trial++) {
        const TimeRange window = any_window(random, trial);
        const char *name = METRICS[trial % G_N_ELEMENTS(METRICS)].name;
        Summary summaries[2];
        double values[2][300];
        uint64_t usages[2] = {0};
        const size_t first = store_interval_at(live, window.from_ns);
        for (size_t i = 0; i < 2; i++) {
            Store *store = i == 0 ? file : live;
            store_summarize(store, name, (uint64_t[]){window.from_ns, window.to_ns}, 1,
                            &summaries[i]);
            store_values(store, name, first, G_N_ELEMENTS(values[i]), values[i]);
            store_each_usage(store, window, count_usage, &usages[i]);
        }
        assert_int_equal(store_interval_at(file, window.from_ns), first);
        assert_int_equal(store_interval(file, first).to_ns, store_interval(live, first).to_ns);
        assert_int_equal(usages[0], usages[1]);
        expect_close(summaries[0].min, summaries[1].min, 0);
        expect_close(summaries[0].max, summaries[1].max, 0);
        expect_close(summaries[0].mean, summaries[1].mean, 1e-4 + fabs(summaries[1].mean) * 1e-12);
        for (size_t i = 0; i < G_N_ELEMENTS(values[0]); i++)
            expect_close(values[0][i], values[1][i], 0);
    }
}

static void later_names_outdate_the_rollups(void **state)
{
    const Fixture *fixture = *state;
    uint32_t indexes = 0;
    g_autoptr(Store) file = indexed_skim(fixture->path, &indexes);
    g_autoptr(Store) live = store_snapshot(fixture->script->store);
    NameBatch *batch = name_batch_new(1);
    name_batch_add(batch, FRAME_FIRST,
                   &(Naming){NAME_FOUND, .frames = &(SourceFrame){"renamed"}, .frame_count = 1});
    g_autoptr(Chunk) names = name_batch_finish(batch);
    store_add_chunk(file, names);
    store_add_chunk(live, names);
    assert_true(indexed_expect_same(file, live, TIME_RANGE_ALL, FILTER_NONE));
    g_autoptr(Tally) tally =
        tally_new(file, &(Query){store_find_profile(file, NULL), TIME_RANGE_ALL, FILTER_NONE});
    assert_non_null(tally_find_function(tally, "renamed", NULL));
}

static void damage_to_what_is_derived_loses_nothing(void **state)
{
    const Fixture *fixture = *state;
    const ChunkKind kinds[] = {CHUNK_ROLLUP_DICTIONARY,
                               CHUNK_ROLLUP_DICTIONARY_NAMES,
                               CHUNK_ROLLUP,
                               CHUNK_SEAL,
                               CHUNK_INDEX,
                               CHUNK_META};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *path = indexed_spoil(fixture->path, kinds[i], 0, false);
        uint32_t indexes = 0;
        g_autoptr(Store) skimmed = indexed_skim(path, &indexes);
        g_autoptr(Store) scanned = store_open(path, NULL);
        unlink(path);
        indexed_expect_same(skimmed, fixture->script->store, TIME_RANGE_ALL, FILTER_NONE);
        indexed_expect_same(scanned, fixture->script->store, TIME_RANGE_ALL, FILTER_NONE);
        store_check(skimmed);
        assert_false(store_complete(skimmed));
    }
}

static void damage_behind_an_index_is_told_when_it_is_met(void **state)
{
    const Fixture *fixture = *state;
    g_autofree char *path = indexed_spoil(fixture->path, CHUNK_METRICS, 20, false);
    uint32_t indexes = 0;
    g_autoptr(Store) store = indexed_skim(path, &indexes);
    unlink(path);
    assert_true(store_complete(store));
    double values[256];
    store_values(store, "cpu.busy", 0, G_N_ELEMENTS(values), values);
    size_t gaps = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        gaps += isnan(values[i]) != 0;
    assert_int_equal(gaps, 4);
    assert_false(store_complete(store));
    assert_non_null(strstr(store_notice(store, 1)->text, "Counters between 1 s and 65 s"));
}

static void a_report_of_counters_is_not_complete_with_damage_ahead(void **state)
{
    const Fixture *fixture = *state;
    g_autofree char *path = indexed_spoil(fixture->path, CHUNK_METRICS, 300, false);
    uint32_t indexes = 0;
    g_autoptr(Store) store = indexed_skim(path, &indexes);
    unlink(path);
    g_autofree char *json = NULL;
    size_t size_bytes = 0;
    const Output output = {.file = open_memstream(&json, &size_bytes), .format = FORMAT_JSON};
    report_counters(&output, store, (const Metric *[]){store_metric(store, 0), NULL},
                    store_span(store), true);
    fclose(output.file);
    assert_non_null(strstr(json, "damaged"));
}

static void damaged_code_behind_an_index_is_told(void **state)
{
    const Fixture *fixture = *state;
    g_autofree char *path = indexed_spoil(fixture->path, CHUNK_CODE, 0, false);
    uint32_t indexes = 0;
    g_autoptr(Store) store = indexed_skim(path, &indexes);
    assert_true(store_complete(store));
    assert_null(store_find_code(store, &(Module){.path = "", .build_id = "aa11"}, 0x1000));
    assert_false(store_complete(store));
    unlink(path);
}

static void a_killed_recorders_file_is_read_past_its_last_index(void **state)
{
    const Fixture *fixture = *state;
    g_autofree char *path = indexed_spoil(fixture->path, CHUNK_INDEX, 1, true);
    uint32_t indexes = 0;
    g_autoptr(Store) skimmed = indexed_skim(path, &indexes);
    g_autoptr(Store) scanned = store_open(path, NULL);
    unlink(path);
    assert_int_equal(indexes, 1);
    assert_false(store_complete(skimmed));
    assert_int_equal(store_interval_count(skimmed), store_interval_count(scanned));
    assert_true(indexed_expect_same(skimmed, fixture->script->store, script_range(0, 1250000),
                                    FILTER_NONE));
}

static void damage_met_while_saving_is_told_in_the_copy(void **state)
{
    const Fixture *fixture = *state;
    g_autofree char *path = indexed_spoil(fixture->path, CHUNK_SAMPLES, 20, false);
    uint32_t indexes = 0;
    g_autoptr(Store) store = indexed_skim(path, &indexes);
    assert_null(store_notice(store, 0));
    assert_true(store_save(store, script_range(0, 60000), path, true, NULL));
    g_autoptr(Store) copy = store_open(path, NULL);
    unlink(path);
    assert_non_null(store_notice(copy, 0));
    assert_non_null(strstr(store_notice(copy, 0)->text, "damaged"));
}

/* A late profile is one that the first description of the run does not list. */
static Script *script_run(uint32_t seed, bool late_profile, bool killed)
{
    Script *script = script_new_of(&LABELLED_CPU, UINT64_C(128) << 10, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const uint32_t cpu = script->profile;
    writer_flush(script->writer);
    const uint32_t late =
        late_profile
            ? writer_add_profile(script->writer, &(Profile){"faults", "page-faults", UNIT_COUNT})
            : cpu;
    for (uint32_t second = 0; second < RUN_SECONDS; second++) {
        script->profile = second % 2 == 0 ? cpu : late;
        add_second(script, random, second);
        /* By then the file of that segment has been closed, and another is under way. */
        if (second == RUN_SECONDS * 2 / 3)
            writer_name_frame(
                script->writer, (FrameRef){0, FRAME_FIRST},
                &(Naming){NAME_FOUND, .frames = &(SourceFrame){"renamed"}, .frame_count = 1});
    }
    if (!killed)
        writer_finish(script->writer, script_ns((uint64_t)RUN_SECONDS * 1000));
    return script;
}

static void record_run(const char *folder, const char *boot_id, Script *taken)
{
    g_autoptr(Script) script = taken;
    const FolderOptions options = {UINT64_C(1) << 30, 3200 * NS_PER_S, boot_id};
    Rotation *rotation = rotation_open(folder, &options, NULL);
    for (guint i = 0; i < script->chunks->len; i++)
        rotation_write(rotation, script->chunks->pdata[i]);
    assert_int_equal(rotation_close(rotation), 0);
}

/* Its first `whole_bytes` are read whole, and the rest by their indexes. */
static Store *open_folder(const char *folder, uint64_t whole_bytes, uint32_t *indexes)
{
    g_autoptr(Follower) follower = follower_open_still(folder, UNSKIMMED_BYTES - whole_bytes, NULL);
    Store *store = store_new(0);
    *indexes = 0;
    for (Chunk *chunk; (chunk = follower_next(follower)) != NULL; chunk_unref(chunk)) {
        *indexes += chunk_info(chunk)->kind == CHUNK_INDEX;
        store_add_chunk(store, chunk);
    }
    return store;
}

static void describe_usage(const Usage *usage, const Task *task, void *text)
{
    g_string_append_printf(text, "%lu %lu\n", usage->range.from_ns, task->start_ns);
}

/* Counts in `rolled_up` the profiles for which rollups were used. */
static char *describe_all(Store *store, TimeRange window, uint32_t *rolled_up)
{
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; store_profile(store, i) != NULL; i++) {
        bool used_rollups = false;
        g_autofree char *tables = indexed_describe(
            store, (Query){store_profile(store, i), window, FILTER_NONE}, &used_rollups);
        g_string_append(text, tables);
        *rolled_up += used_rollups;
    }
    for (uint32_t i = 0; store_metric(store, i) != NULL; i++) {
        const char *name = store_metric(store, i)->name;
        Summary summary;
        double value = 0;
        store_summarize(store, name, (uint64_t[]){window.from_ns, window.to_ns}, 1, &summary);
        store_values(store, name, store_interval_at(store, window.from_ns), 1, &value);
        g_string_append_printf(text, "%s %f %f %.1f %f\n", name, summary.min, summary.max,
                               summary.mean, value);
    }
    for (uint32_t i = 0; store_notice(store, i) != NULL; i++)
        g_string_append(text, store_notice(store, i)->text);
    for (uint32_t i = 0; store_run_span(store, i) != NULL; i++)
        g_string_append_printf(text, "%lu %lu\n", store_run_span(store, i)->run.start_ns,
                               store_run_span(store, i)->end_ns);
    store_each_usage(store, window, describe_usage, text);
    return g_string_free(text, false);
}

static void expect_same_timeline(Store *store, Store *whole)
{
    const TimeRange span = store_span(whole);
    assert_int_equal(store_span(store).to_ns, span.to_ns);
    assert_int_equal(store_interval_count(store), store_interval_count(whole));
    uint32_t rolled_up = 0;
    for (uint64_t part = 0; part < 3; part++) {
        const uint64_t margin_ns = range_length_ns(span) / 5 * part;
        const TimeRange window = {span.from_ns + margin_ns, span.to_ns - margin_ns / 2};
        g_autofree char *expected = describe_all(whole, window, &(uint32_t){0});
        g_autofree char *found = describe_all(store, window, &rolled_up);
        assert_string_equal(found, expected);
    }
    assert_true(rolled_up > 0);
}

static void a_folder_of_several_runs_answers_as_it_does_when_read_whole(G_GNUC_UNUSED void **state)
{
    g_autofree char *folder = g_dir_make_tmp("drilltop-test-XXXXXX", NULL);
    record_run(folder, "a", script_run(1, false, false));
    record_run(folder, "a", script_run(2, true, true));
    record_run(folder, "b", script_run(3, true, false));
    const int fd = folder_open(folder, NULL);
    g_autoptr(GPtrArray) names = folder_list(fd, folder, &(uint32_t){0}, NULL);
    struct stat first;
    assert_int_equal(fstatat(fd, names->pdata[0], &first, 0), 0);

    uint32_t indexes = 0;
    g_autoptr(Store) whole = open_folder(folder, UNSKIMMED_BYTES, &indexes);
    assert_int_equal(indexes, 0);
    assert_non_null(store_run_span(whole, 2));
    g_autoptr(Store) skimmed = open_folder(folder, 0, &indexes);
    assert_true(indexes >= 5);
    expect_same_timeline(skimmed, whole);
    g_autoptr(Store) mixed = open_folder(folder, (uint64_t)first.st_size, &indexes);
    expect_same_timeline(mixed, whole);

    /* Rotation deletes what a reader has only seen the index of. */
    g_autoptr(Store) overtaken = open_folder(folder, 0, &indexes);
    for (guint i = 0; i < names->len; i++)
        unlinkat(fd, names->pdata[i], 0);
    close(fd);
    assert_int_equal(g_rmdir(folder), 0);
    g_autofree char *left = describe_all(overtaken, store_span(overtaken), &(uint32_t){0});
    assert_non_null(strstr(left, "deleted since it was opened"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tallies_agree_for_any_window_and_filter),
        cmocka_unit_test(an_interrupted_query_spoils_no_later_one),
        cmocka_unit_test(rollups_keep_the_variance),
        cmocka_unit_test(the_order_of_samples_settles_no_tie_between_processes),
        cmocka_unit_test(metrics_and_usage_agree),
        cmocka_unit_test(later_names_outdate_the_rollups),
        cmocka_unit_test(damage_to_what_is_derived_loses_nothing),
        cmocka_unit_test(damage_behind_an_index_is_told_when_it_is_met),
        cmocka_unit_test(a_report_of_counters_is_not_complete_with_damage_ahead),
        cmocka_unit_test(damaged_code_behind_an_index_is_told),
        cmocka_unit_test(a_killed_recorders_file_is_read_past_its_last_index),
        cmocka_unit_test(damage_met_while_saving_is_told_in_the_copy),
        cmocka_unit_test(a_folder_of_several_runs_answers_as_it_does_when_read_whole),
    };
    return cmocka_run_group_tests(tests, make_recording, free_recording);
}

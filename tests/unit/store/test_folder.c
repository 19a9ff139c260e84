/*
 * Rotation, and a folder as one timeline. Restarts, reboots and clock steps are scripted: the real
 * writer and rotation are given made-up clocks.
 */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utime.h>

#include "check.h"
#include "drilltop/model/heap.h"
#include "drilltop/query/diff.h"
#include "drilltop/query/processes.h"
#include "drilltop/query/save.h"
#include "drilltop/query/spikes.h"
#include "drilltop/store/follower.h"
#include "known_profile.h"
#include "query/scan/scan.h"
#include "script.h"
#include "store/reading/folder.h"
#include "store/recorder/rotation.h"

#define SECONDS(count) ((uint64_t)(count)*NS_PER_S)
#define WALL(seconds) (SCRIPT_WALL_NS + (int64_t)(seconds) * (int64_t)NS_PER_S)
#define PLENTY_BYTES (UINT64_C(1) << 30)
/* Makes a file last 100 s of a script's time, and outlast any test by the real clock. */
#define AGE_NS SECONDS(1600)

static const Metric BUSY = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1};
static const Metric USED = {"mem.used", "Memory", "faults", UNIT_BYTES, 0};
static const Profile CLOCK = {"cpu", "cpu-clock", UNIT_NANOSECONDS, 99, .traits = PROFILE_ON_CPU};

typedef struct {
    const char *boot;
    uint64_t uptime_s;
    int64_t wall_s; /* after SCRIPT_WALL_NS */
    const char *host;
    uint32_t cpus;
    uint64_t max_bytes;
    const Profile *first_profile; /* ahead of CLOCK */
    bool without_clock;
} Plan;

typedef struct {
    Script *script;
    Rotation *rotation;
    uint64_t now_ns;
} Session;

static bool to_rotation(Chunk *chunk, void *user)
{
    const Session *session = user;
    rotation_write(session->rotation, chunk);
    if (rotation_wants_fresh_start(session->rotation))
        writer_start_afresh(session->script->writer);
    return true;
}

static Session *begin(const char *folder, Plan plan)
{
    const FolderOptions options = {plan.max_bytes != 0 ? plan.max_bytes : PLENTY_BYTES, AGE_NS,
                                   plan.boot};
    Session *session = g_new(Session, 1);
    *session = (Session){script_new(PLENTY_BYTES, 0), rotation_open(folder, &options, NULL),
                         SECONDS(plan.uptime_s)};
    assert_non_null(session->rotation);
    const Run run = {plan.host != NULL ? plan.host : "db-3",
                     "6.1",
                     "x86_64",
                     "system",
                     MAX(plan.cpus, 1),
                     NS_PER_S,
                     session->now_ns,
                     WALL(plan.wall_s)};
    Script *script = session->script;
    writer_free(script->writer);
    script->writer = writer_new(&run, PLENTY_BYTES, to_rotation, session);
    if (plan.first_profile != NULL)
        script->profile = writer_add_profile(script->writer, plan.first_profile);
    if (!plan.without_clock)
        script->profile = writer_add_profile(script->writer, &CLOCK);
    return session;
}

/* Each step has one sample of this stack, and one interval in which the metric reads 50. */
static void play(Session *session, uint32_t steps, uint64_t step_s, const char *stack,
                 const Metric *metric)
{
    const Task task = script_task(5, "app");
    for (uint32_t i = 0; i < steps; i++) {
        const TimeRange interval = {session->now_ns, session->now_ns + SECONDS(step_s)};
        script_sample(session->script, (Sample){interval.from_ns + NS_PER_MS, 1}, &task, stack);
        writer_add_readings(session->script->writer, interval, &(Reading){metric, 50}, 1);
        writer_flush(session->script->writer);
        session->now_ns = interval.to_ns;
    }
}

/* Steps of about 2 KiB that do not compress. */
static void play_bulk(Session *session, uint32_t steps)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    const Task task = script_task(5, "app");
    for (uint32_t step = 0; step < steps; step++) {
        for (uint32_t i = 0; i < 400; i++)
            script_sample(session->script, (Sample){session->now_ns, g_rand_int(random)}, &task,
                          "bulk");
        play(session, 1, 1, "main", &BUSY);
    }
}

static int die(Session *session)
{
    const int errnum = rotation_close(session->rotation);
    script_free(session->script);
    g_free(session);
    return errnum;
}

static void end(Session *session)
{
    writer_finish(session->script->writer, session->now_ns);
    assert_int_equal(die(session), 0);
}

static void record(const char *folder, Plan plan, uint32_t tens_of_s, const char *stack)
{
    Session *session = begin(folder, plan);
    play(session, tens_of_s, 10, stack, &BUSY);
    end(session);
}

static GPtrArray *list_paths(const char *folder)
{
    const int fd = folder_open(folder, NULL);
    uint32_t others;
    GPtrArray *names = folder_list(fd, folder, &others, NULL);
    close(fd);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = names->pdata[i];
        names->pdata[i] = g_build_filename(folder, name, NULL);
    }
    return names;
}

static uint64_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static uint64_t folder_bytes(const char *folder)
{
    g_autoptr(GPtrArray) paths = list_paths(folder);
    uint64_t sum_bytes = 0;
    for (guint i = 0; i < paths->len; i++)
        sum_bytes += size_of(paths->pdata[i]);
    return sum_bytes;
}

static uint32_t count_in(Store *store, TimeRange window, const char *stack)
{
    g_autofree char *dump = script_dump(store, window);
    g_autofree char *line = g_strconcat(" ", stack, ";\n", NULL);
    uint32_t count = 0;
    for (const char *at = dump; (at = strstr(at, line)) != NULL; at++)
        count++;
    return count;
}

static uint32_t count(Store *store, const char *stack)
{
    return count_in(store, TIME_RANGE_ALL, stack);
}

static bool says(const Store *store, const char *words)
{
    const Notice *notice;
    for (uint32_t i = 0; (notice = store_notice(store, i)) != NULL; i++) {
        if (strstr(notice->text, words) != NULL)
            return true;
    }
    return false;
}

static TimeRange by_wall(const Store *store, int64_t from_s, int64_t to_s)
{
    return (TimeRange){store_time_at_wall(store, WALL(from_s)),
                       store_time_at_wall(store, WALL(to_s))};
}

static double mean(const Store *store, const char *metric, TimeRange range)
{
    Summary summary;
    store_summarize(store, metric, (uint64_t[]){range.from_ns + NS_PER_MS, range.to_ns - NS_PER_MS},
                    1, &summary);
    return summary.mean;
}

static int make_folder(void **state)
{
    *state = g_dir_make_tmp("drilltop-test-XXXXXX", NULL);
    return *state == NULL;
}

static int remove_folder(void **state)
{
    g_autofree char *folder = *state;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    return g_rmdir(folder);
}

static void every_file_is_a_whole_recording(void **state)
{
    record(*state, (Plan){"a", 1000}, 35, "main;work");
    g_autoptr(GPtrArray) paths = list_paths(*state);
    assert_int_equal(paths->len, 4);
    assert_true(g_str_has_suffix(paths->pdata[1], "/00000002-2023-11-14T221500Z.drill"));
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(Store) store = store_open(paths->pdata[i], NULL);
        const uint32_t steps = i < 3 ? 10 : 5;
        assert_true(store_complete(store));
        assert_null(store_notice(store, 0));
        assert_int_equal(store_span(store).from_ns, SECONDS(1000 + 100 * i));
        assert_int_equal(range_length_ns(store_span(store)), SECONDS(10 * steps));
        assert_int_equal(store_run(store)->start_wall_ns, WALL(100 * i));
        assert_int_equal(count(store, "main;work"), steps);
        assert_true(mean(store, "cpu.busy", store_span(store)) == 50);
    }
    g_autoptr(Store) whole = store_open(*state, NULL);
    assert_true(store_complete(whole));
    assert_int_equal(count(whole, "main;work"), 35);
    assert_int_equal(store_interval_count(whole), 35);
    assert_null(store_run_span(whole, 1));
}

static void name_late(Session *session, const char *function)
{
    const SourceFrame level = {function, NULL, 0};
    writer_name_frame(session->script->writer, (FrameRef){0, FRAME_FIRST},
                      &(Naming){.state = NAME_FOUND, .frames = &level, .frame_count = 1});
}

static void late_names_reach_the_file_of_their_samples(void **state)
{
    Session *session = begin(*state, (Plan){"a", 1000});
    Writer *writer = session->script->writer;
    writer_report_progress(writer, writer_add_collector(writer), UINT64_MAX);
    play(session, 10, 10, "early", &BUSY);
    play(session, 2, 10, "other", &BUSY);
    name_late(session, "late");
    writer_report_named(writer, session->now_ns);
    play(session, 1, 10, "other", &BUSY);
    name_late(session, "too_late");
    play(session, 6, 10, "other", &BUSY);
    end(session);

    g_autoptr(GPtrArray) paths = list_paths(*state);
    g_autoptr(Store) first = store_open(paths->pdata[0], NULL);
    assert_true(store_complete(first));
    assert_int_equal(count(first, "late"), 10);
    g_autoptr(Store) second = store_open(paths->pdata[1], NULL);
    assert_true(store_complete(second));
    assert_int_equal(count(second, "other"), 9);
    g_autoptr(Store) whole = store_open(*state, NULL);
    assert_int_equal(count(whole, "too_late"), 10);
}

static void a_reboot_is_a_gap_on_one_timeline(void **state)
{
    record(*state, (Plan){"a", 90000, 0, .cpus = 8}, 15, "before");
    /* Its clock, segments, profiles and metrics all start again, in another order. */
    const Profile faults = {"faults", "page-faults", UNIT_COUNT};
    Session *session = begin(*state, (Plan){"b", 20, 400, .cpus = 2, .first_profile = &faults});
    play(session, 5, 10, "after", &USED);
    play(session, 10, 10, "after", &BUSY);
    end(session);

    g_autoptr(Store) store = store_open(*state, NULL);
    assert_true(store_complete(store));
    assert_null(store_notice(store, 0));
    assert_in_range(range_length_ns(store_span(store)), SECONDS(550), SECONDS(550) + NS_PER_MS);
    assert_int_equal(count_in(store, by_wall(store, 0, 150), "before"), 15);
    assert_int_equal(count_in(store, by_wall(store, 400, 430), "after"), 3);
    assert_int_equal(count(store, "after"), 15);
    assert_true(isnan(mean(store, "cpu.busy", by_wall(store, 150, 450))));
    assert_true(isnan(mean(store, "mem.used", by_wall(store, 0, 400))));
    assert_true(mean(store, "mem.used", by_wall(store, 400, 450)) == 50);
    assert_true(mean(store, "cpu.busy", by_wall(store, 450, 550)) == 50);
    assert_int_equal(store_wall_ns(store, store_span(store).to_ns), WALL(550));
    assert_int_equal(store_run(store)->cpu_count, 8);
    assert_int_equal(store_run_span(store, 1)->run.cpu_count, 2);

    g_autofree char *path = g_build_filename(*state, "cut.drill", NULL);
    assert_true(store_save(store, by_wall(store, 100, 450), path, false, NULL));
    g_autoptr(Store) cut = store_open(path, NULL);
    assert_int_equal(count_in(cut, by_wall(cut, 100, 150), "before"), 5);
    assert_int_equal(count_in(cut, by_wall(cut, 410, 450), "after"), 4);
}

static void downtime_does_not_thin_a_rate(void **state)
{
    record(*state, (Plan){"a", 1000, 0}, 10, "work");
    record(*state, (Plan){"b", 20, 5000}, 10, "work");
    g_autoptr(Store) store = store_open(*state, NULL);
    const Query query = {store_profile(store, 0), by_wall(store, 50, 5030), FILTER_NONE};
    g_autoptr(Tally) tally = tally_new(store, &query);
    const DiffSide side = {store, query.window, query.profile, tally};
    g_autoptr(GArray) changes = diff_hotspots(&(Diff){side, side}, GROUP_FUNCTION);
    const double seconds =
        (double)tally_totals(tally)->weight / g_array_index(changes, Change, 0).after;
    assert_true(fabs(seconds - 80) < 0.01);
}

static void a_clock_set_back_keeps_the_order(void **state)
{
    record(*state, (Plan){"a", 1000, 0}, 5, "first");
    record(*state, (Plan){"b", 10, -7200}, 5, "second");
    g_autoptr(Store) store = store_open(*state, NULL);
    assert_true(says(store, "clock was set back"));
    assert_int_equal(count_in(store, script_range(0, 50000), "first"), 5);
    assert_int_equal(count_in(store, script_range(51000, 102000), "second"), 5);
    assert_int_equal(count_in(store, by_wall(store, -7200, -7180), "second"), 2);
    assert_int_equal(store_wall_ns(store, store_span(store).to_ns), WALL(-7150));
}

static void another_unit_is_another_profile(void **state)
{
    const Profile cycles = {"cpu", "cycles", UNIT_CYCLES, 99, .traits = PROFILE_ON_CPU};
    record(*state, (Plan){"a", 1000, 0, .first_profile = &cycles, .without_clock = true}, 3, "old");
    Session *session = begin(*state, (Plan){"b", 10, 100});
    play(session, 4, 10, "new", &(Metric){"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 3});
    end(session);
    g_autoptr(Store) store = store_open(*state, NULL);
    assert_int_equal(count(store, "new"), 4);
    assert_int_equal(count(store, "old"), 0);
    assert_int_equal(store_find_profile(store, "cpu@cycles")->unit, UNIT_CYCLES);
    assert_true(says(store, "cpu@cycles"));
    assert_true(mean(store, "cpu.busy", store_span(store)) == 50);
    assert_true(mean(store, "cpu.busy@percent.1", store_span(store)) == 50);
}

static void record_process(const char *folder, Plan plan, const char *name)
{
    Session *session = begin(folder, plan);
    Task task = script_task(77, name);
    task.start_ns = SECONDS(5);
    const uint64_t called_ns = session->now_ns + NS_PER_S;
    writer_add_usage(session->script->writer,
                     &(Usage){{called_ns, called_ns}, .rss_bytes = 4096, .flags = USAGE_KEYFRAME},
                     &task);
    play(session, 2, 10, "main", &BUSY);
    end(session);
}

static void a_process_outlives_a_restart_but_no_reboot(void **state)
{
    record_process(*state, (Plan){"a", 1000, 0}, "daemon");
    record_process(*state, (Plan){"a", 1100, 100}, "daemon");
    record_process(*state, (Plan){"b", 10, 300}, "namesake");
    g_autoptr(Store) store = store_open(*state, NULL);

    g_autoptr(ProcessTable) all = process_table_new(store, TIME_RANGE_ALL, &FILTER_NONE, false);
    assert_int_equal(all->rows->len, 2);
    const ProcessRow *rows = &g_array_index(all->rows, ProcessRow, 0);
    assert_int_equal(rows[0].usage.flags & USAGE_EXITED, USAGE_EXITED);
    assert_int_equal(rows[1].usage.flags & USAGE_EXITED, 0);
    assert_in_range(store_wall_ns(store, rows[1].task.start_ns), WALL(295) - 10000,
                    WALL(295) + 10000);

    g_autoptr(ProcessTable) after =
        process_table_new(store, by_wall(store, 300, 320), &FILTER_NONE, false);
    assert_int_equal(after->rows->len, 1);
    assert_string_equal(g_array_index(after->rows, ProcessRow, 0).task.process_name, "namesake");
}

static void add_weights(const SampleBlock *block, void *sum)
{
    for (size_t i = 0; i < block->count; i++)
        *(uint64_t *)sum += block->weight[i];
}

static void one_run_does_not_free_anothers_blocks(void **state)
{
    const Profile live = known_profile("heap.live", "malloc", UNIT_BYTES);
    const SampleLabel labels[] = {{COHORT_LABEL, .number = 1},
                                  {ENTRY_LABEL, .string = ENTRY_NAMES[ENTRY_RELEASE]}};
    const Task task = script_task(5, "app");
    for (uint32_t run = 0; run < 2; run++) {
        Session *session = begin(*state, (Plan){"a", 1000 + 100 * run, (int64_t)run * 100,
                                                .first_profile = &live, .without_clock = true});
        script_sample(session->script, (Sample){session->now_ns, 1000, .labels = labels, 1}, &task,
                      "new");
        if (run == 1)
            script_sample(session->script,
                          (Sample){session->now_ns + NS_PER_S, 1000, .labels = labels, 2}, &task,
                          "free");
        session->now_ns += SECONDS(2);
        end(session);
    }
    g_autoptr(Store) store = store_open(*state, NULL);
    uint64_t live_bytes = 0;
    query_scan(store, &(Query){store_find_profile(store, live.name), TIME_RANGE_ALL, FILTER_NONE},
               &(SampleVisitor){NULL, add_weights, NULL}, &live_bytes);
    assert_int_equal(live_bytes, 1000);
}

static char *put_file(const char *folder, uint32_t number, const char *bytes, size_t size_bytes)
{
    g_autofree char *name = folder_file_name(number, WALL(-1));
    char *path = g_build_filename(folder, name, NULL);
    assert_true(g_file_set_contents_full(path, bytes, (gssize)size_bytes, 0, 0644, NULL));
    return path;
}

static void overwrite(const char *path, off_t offset, const void *bytes, size_t size_bytes)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, bytes, size_bytes, offset), size_bytes);
    close(fd);
}

static void the_end_of_a_run_starts_no_file(void **state)
{
    Session *session = begin(*state, (Plan){0});
    play(session, 1, 1, "main", &BUSY);
    /* This interval makes the next file due, and only writer_finish() flushes it. */
    const TimeRange last = {session->now_ns, session->now_ns + SECONDS(3600)};
    writer_add_readings(session->script->writer, last, &(Reading){&BUSY, 50}, 1);
    session->now_ns = last.to_ns;
    end(session);
    g_autoptr(GPtrArray) files = list_paths(*state);
    assert_int_equal(files->len, 1);
}

static void a_damaged_first_meta_loses_no_profile(void **state)
{
    Session *session = begin(*state, (Plan){0});
    play(session, 1, 1, "main", &BUSY);
    writer_add_notice(session->script->writer, &(Notice){"This needs a second meta chunk."});
    play(session, 2, 1, "main", &BUSY);
    end(session);
    g_autoptr(GPtrArray) files = list_paths(*state);
    overwrite(files->pdata[0], FILE_HEADER_BYTES + CHUNK_HEADER_BYTES, "junk", 4);

    g_autoptr(Store) store = store_open(*state, NULL);
    uint64_t total = 0;
    store_scan(store, store_find_profile(store, "cpu"), TIME_RANGE_ALL,
               &(SampleVisitor){.block = add_weights}, &total);
    assert_int_equal(total, 3);
}

static void bad_files_are_named_and_the_rest_is_read(void **state)
{
    record(*state, (Plan){"a", 1000, 0, .host = "web-1"}, 2, "elsewhere");
    Session *killed = begin(*state, (Plan){"a", 1000, 0});
    play(killed, 3, 10, "killed", &BUSY);
    die(killed);
    record(*state, (Plan){"a", 1100, 100}, 30, "last");
    g_autoptr(GPtrArray) paths = list_paths(*state);
    assert_int_equal(truncate(paths->pdata[1], (off_t)size_of(paths->pdata[1]) - 3), 0);
    overwrite(paths->pdata[2], 0, "a stretch that covers the header and hits the first chunk", 57);
    assert_int_equal(unlink(paths->pdata[3]), 0);
    g_free(put_file(*state, 50, "some text\n", 10));
    g_autofree char *fifo = put_file(*state, 51, "", 0);
    assert_int_equal(unlink(fifo) | mkfifo(fifo, 0600), 0);

    g_autoptr(Store) store = store_open(*state, NULL);
    assert_int_equal(count(store, "elsewhere"), 0);
    assert_int_equal(count(store, "killed"), 3);
    assert_int_equal(count(store, "last"), 20);
    assert_true(mean(store, "cpu.busy", by_wall(store, 100, 200)) == 50);
    assert_false(store_complete(store));
    assert_true(says(store, "files of host web-1 are left out"));
    assert_true(says(store, "A run breaks off at"));
    assert_true(says(store, "00000003-2023-11-14T221500Z.drill is damaged"));
    assert_true(says(store, "Data is missing after"));
    assert_true(says(store, "00000050-2023-11-14T221319Z.drill is not a drilltop recording"));
    assert_true(says(store, "00000051-2023-11-14T221319Z.drill is not a regular file"));
}

static void the_size_limit_deletes_only_rotations_own_files(void **state)
{
    record(*state, (Plan){"a", 1000, 0}, 25, "earlier");
    g_autoptr(GPtrArray) earlier = list_paths(*state);
    g_autofree char *bytes = NULL;
    gsize size_bytes;
    g_file_get_contents(earlier->pdata[0], &bytes, &size_bytes, NULL);
    g_autofree char *copy = put_file(*state, 0, bytes, size_bytes);
    g_autofree char *text = put_file(*state, 1, "notes\n", 6);
    g_autofree char *unused = put_file(*state, 2, FILE_MAGIC, FILE_MAGIC_BYTES);
    assert_int_equal(chmod(text, 0600) | chmod(unused, 0600), 0);
    g_autofree char *target = g_build_filename(*state, "kept.drill", NULL);
    assert_int_equal(rename(earlier->pdata[1], target) | symlink(target, earlier->pdata[1]), 0);
    const bool foreign = chown(earlier->pdata[2], 12345, 12345) == 0;

    const uint64_t limit_bytes = UINT64_C(1) << 20;
    Session *session = begin(*state, (Plan){"a", 2000, 1000, .max_bytes = limit_bytes});
    const uint64_t others_bytes = folder_bytes(*state);
    for (uint32_t i = 0; i < 30; i++) {
        play_bulk(session, 25);
        assert_true(folder_bytes(*state) <= limit_bytes + others_bytes);
    }
    end(session);
    assert_true(folder_bytes(*state) > limit_bytes * 7 / 8);
    assert_int_equal(size_of(earlier->pdata[0]) + size_of(unused), 0);
    assert_true(size_of(copy) > 0 && size_of(text) > 0 && size_of(earlier->pdata[1]) > 0);
    assert_int_equal(size_of(earlier->pdata[2]) > 0, foreign);
}

static void the_age_limit_covers_earlier_runs(void **state)
{
    record(*state, (Plan){"a", 1000, 0}, 25, "earlier");
    g_autoptr(GPtrArray) paths = list_paths(*state);
    for (guint i = 0; i < 2; i++)
        g_utime(paths->pdata[i], &(struct utimbuf){0, time(NULL) - (i == 0 ? 1700 : 1000)});
    record(*state, (Plan){"a", 2000, 1000}, 1, "later");
    g_autoptr(Store) store = store_open(*state, NULL);
    assert_int_equal(count(store, "earlier"), 15);
    assert_int_equal(store_run(store)->start_wall_ns, WALL(100));
    assert_true(store_complete(store));
}

static void a_file_from_the_future_shields_no_other(void **state)
{
    record(*state, (Plan){"a", 1000, 0}, 15, "earlier");
    g_autoptr(GPtrArray) paths = list_paths(*state);
    for (guint i = 0; i < 2; i++)
        g_utime(paths->pdata[i], &(struct utimbuf){0, time(NULL) + (i == 0 ? 9000 : -9000)});
    record(*state, (Plan){"a", 2000, 1000}, 1, "later");
    assert_true(size_of(paths->pdata[0]) > 0);
    assert_int_equal(size_of(paths->pdata[1]), 0);
}

/* Each run is busy in its first 750 ms, and the first one also in its last two seconds. */
static void a_restart_is_no_spike_and_ends_one(void **state)
{
    const uint64_t step_ns = 250 * NS_PER_MS;
    for (uint32_t run = 0; run < 2; run++) {
        Session *session = begin(*state, (Plan){"a", 1000 + 500 * run, (int64_t)run * 500});
        for (uint32_t i = 0; i < 200; i++, session->now_ns += step_ns)
            writer_add_readings(session->script->writer,
                                (TimeRange){session->now_ns, session->now_ns + step_ns},
                                &(Reading){&BUSY, i < 3 || (run == 0 && i >= 192) ? 100 : 2}, 1);
        end(session);
    }
    g_autoptr(Store) store = store_open(*state, NULL);
    g_autoptr(GArray) spikes = g_array_new(false, false, sizeof(Spike));
    spikes_find(store, store_find_metric(store, "cpu.busy"), TIME_RANGE_ALL, spikes);
    assert_int_equal(spikes->len, 1);
    assert_int_equal(g_array_index(spikes, Spike, 0).range.from_ns, SECONDS(1048));
    assert_int_equal(g_array_index(spikes, Spike, 0).range.to_ns, SECONDS(1050));
}

static void fill_disk(const char *path)
{
    static const char zeros[4096];
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    while (write(fd, zeros, sizeof zeros) > 0)
        continue;
    close(fd);
}

static void a_full_disk_costs_old_files_and_then_a_gap(void **state)
{
    if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", *state, "tmpfs", 0, "size=1m") != 0) {
        print_message("a small disk needs the right to mount one\n");
        skip();
    }
    Session *session = begin(*state, (Plan){"a", 1000, 0});
    play_bulk(session, 700);
    assert_int_equal(rotation_trouble(session->rotation), 0);
    const uint64_t full_bytes = folder_bytes(*state);
    assert_true(full_bytes > 800 << 10);

    g_autofree char *hog = g_build_filename(*state, "hog", NULL);
    for (uint32_t i = 0; i < 100; i++) {
        fill_disk(hog);
        play_bulk(session, 1);
    }
    assert_int_equal(rotation_trouble(session->rotation), ENOSPC);
    assert_true(folder_bytes(*state) >= full_bytes / 2);
    unlink(hog);
    play(session, 10, 1, "waiting", &BUSY);
    play(session, 10, 1, "resumed", &BUSY);
    end(session);

    Store *store = store_open(*state, NULL);
    assert_int_equal(count(store, "resumed"), 10);
    assert_true(isnan(mean(store, "cpu.busy", by_wall(store, 790, 800))));
    assert_true(says(store, "could not be written: No space left"));
    assert_false(says(store, "damaged"));
    store_free(store);
    assert_int_equal(umount(*state), 0);
}

static void many_files_take_few_descriptors_and_may_vanish(void **state)
{
    Session *session = begin(*state, (Plan){"a", 1000, 0});
    play(session, 299, 100, "main", &BUSY);
    play(session, 1, 1, "main", &BUSY);
    end(session);
    g_autoptr(GPtrArray) paths = list_paths(*state);
    assert_int_equal(paths->len, 300);

    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, usual.rlim_max});
    g_autoptr(Store) store = store_open(*state, NULL);
    const uint32_t found = count(store, "main");
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(found, 300);
    assert_true(store_complete(store));

    for (guint i = 0; i < 100; i++)
        unlink(paths->pdata[i]);
    assert_int_equal(count(store, "main"), 200);
    assert_true(says(store, "deleted since it was opened"));
}

static void catch_up(Follower *follower, Store *store)
{
    for (Chunk *chunk; (chunk = follower_next(follower)) != NULL; chunk_unref(chunk))
        store_add_chunk(store, chunk);
}

static void a_follower_goes_through_rotation_and_reboots(void **state)
{
    g_autoptr(Follower) follower = follower_open(*state, 0, NULL);
    g_autoptr(Store) store = store_new(0);
    for (uint32_t run = 0; run < 2; run++) {
        Session *session = begin(*state, (Plan){run == 0 ? "a" : "b", 50, (int64_t)run * 1000});
        for (uint32_t step = 1; step <= 25; step++) {
            play(session, 1, 10, "main", &BUSY);
            catch_up(follower, store);
            assert_int_equal(count(store, "main"), run * 25 + step);
            assert_null(store_notice(store, 0));
        }
        end(session);
    }
    catch_up(follower, store);
    assert_true(store_complete(store));
    assert_int_equal(store_wall_ns(store, store_span(store).to_ns), WALL(1250));

    g_autoptr(Follower) latecomer = follower_open(*state, 0, NULL);
    g_autoptr(Store) tail = store_new(0);
    catch_up(latecomer, tail);
    assert_int_equal(count(tail, "main"), 5);
}

static void half_a_chunk_is_no_damage(void **state)
{
    record(*state, (Plan){"a", 1000, 0}, 5, "main");
    g_autoptr(GPtrArray) paths = list_paths(*state);
    g_autofree char *bytes = NULL;
    gsize size_bytes;
    g_file_get_contents(paths->pdata[0], &bytes, &size_bytes, NULL);
    assert_int_equal(truncate(paths->pdata[0], 0), 0);

    Follower *followers[] = {follower_open(*state, 0, NULL),
                             follower_open(paths->pdata[0], 0, NULL)};
    Store *stores[] = {store_new(0), store_new(0)};
    for (gsize at = 0; at < size_bytes; at++) {
        overwrite(paths->pdata[0], (off_t)at, &bytes[at], 1);
        for (size_t i = 0; i < G_N_ELEMENTS(stores); i++) {
            catch_up(followers[i], stores[i]);
            assert_null(store_notice(stores[i], 0));
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(stores); i++) {
        assert_true(store_complete(stores[i]));
        assert_int_equal(count(stores[i], "main"), 5);
        follower_free(followers[i]);
        store_free(stores[i]);
    }
}

static void a_deleted_folder_is_made_again(void **state)
{
    Session *session = begin(*state, (Plan){"a", 1000, 0});
    play(session, 3, 1, "gone", &BUSY);
    void *same = g_strdup(*state);
    assert_int_equal(remove_folder(&same), 0);
    play(session, 1, 1, "gone", &BUSY);
    play(session, 4, 1, "kept", &BUSY);
    end(session);
    g_autoptr(Store) store = store_open(*state, NULL);
    assert_int_equal(count(store, "kept"), 4);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(every_file_is_a_whole_recording),
        IN_FOLDER(late_names_reach_the_file_of_their_samples),
        IN_FOLDER(a_reboot_is_a_gap_on_one_timeline),
        IN_FOLDER(downtime_does_not_thin_a_rate),
        IN_FOLDER(a_clock_set_back_keeps_the_order),
        IN_FOLDER(another_unit_is_another_profile),
        IN_FOLDER(a_process_outlives_a_restart_but_no_reboot),
        IN_FOLDER(one_run_does_not_free_anothers_blocks),
        IN_FOLDER(the_end_of_a_run_starts_no_file),
        IN_FOLDER(a_damaged_first_meta_loses_no_profile),
        IN_FOLDER(bad_files_are_named_and_the_rest_is_read),
        IN_FOLDER(the_size_limit_deletes_only_rotations_own_files),
        IN_FOLDER(the_age_limit_covers_earlier_runs),
        IN_FOLDER(a_file_from_the_future_shields_no_other),
        IN_FOLDER(a_restart_is_no_spike_and_ends_one),
        IN_FOLDER(a_full_disk_costs_old_files_and_then_a_gap),
        IN_FOLDER(many_files_take_few_descriptors_and_may_vanish),
        IN_FOLDER(a_follower_goes_through_rotation_and_reboots),
        IN_FOLDER(half_a_chunk_is_no_damage),
        IN_FOLDER(a_deleted_folder_is_made_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

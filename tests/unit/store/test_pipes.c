/* The recorder's end of a pipe whose reader stalls, and text before a stream. */
#include <glib/gstdio.h>
#include <math.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/store/recorder.h"
#include "script.h"

static const Metric BUSY = {"cpu.busy", "", "cpu", UNIT_PERCENT};

typedef struct {
    int read_fd;
    Recorder *recorder;
    Script *script;
    uint32_t ticks;
    uint32_t drops;
    Store *received;
} Link;

static bool send_on(Chunk *chunk, void *user)
{
    Link *link = user;
    const bool taken = recorder_push(chunk, link->recorder);
    link->drops += !taken;
    return taken;
}

static int open_link(void **state)
{
    Link *link = *state = g_new0(Link, 1);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", ends[1]);
    link->recorder = recorder_open(path, false, NULL);
    link->read_fd = ends[0];
    close(ends[1]);
    link->script = script_new(0, 0);
    writer_free(link->script->writer);
    link->script->writer =
        writer_new(&(Run){"", "", "", "", 1, NS_PER_S, SCRIPT_START_NS}, 64 << 20, send_on, link);
    writer_add_profile(link->script->writer, &(Profile){"cpu", "cpu-clock", UNIT_NANOSECONDS});
    return 0;
}

static int close_link(void **state)
{
    Link *link = *state;
    script_free(link->script);
    close(link->read_fd);
    g_free(link);
    return 0;
}

/* A second with one sample, and with `bulk_bytes` of code that does not compress. */
static void add_second(Link *link, size_t bulk_bytes)
{
    const uint64_t from_ms = link->ticks++ * UINT64_C(1000);
    const Task task = script_task(5, "app");
    g_autoptr(Code) code = code_new("aa11", 0, from_ms);
    g_autoptr(GRand) random = g_rand_new_with_seed(link->ticks);
    while (code->bytes->len < bulk_bytes)
        g_byte_array_append(code->bytes, (const void *)&(uint32_t){g_rand_int(random)}, 4);
    writer_add_code(link->script->writer, code);
    script_sample(link->script, (Sample){script_ns(from_ms), 1}, &task, "main;work");
    writer_add_readings(link->script->writer, script_range(from_ms, from_ms + 1000),
                        &(Reading){&BUSY, 50}, 1);
    writer_flush(link->script->writer);
}

static gpointer receive(gpointer user)
{
    Link *link = user;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", link->read_fd);
    link->received = store_open(path, NULL);
    return NULL;
}

static double busy_in(const Store *store, uint64_t second)
{
    Summary summary;
    const uint64_t edges_ns[] = {script_ns(second * 1000), script_ns(second * 1000 + 1000)};
    store_summarize(store, BUSY.name, edges_ns, 1, &summary);
    return summary.mean;
}

static void a_reader_that_resumes_finds_a_gap_and_then_whole_stacks(void **state)
{
    Link *link = *state;
    while (link->drops == 0)
        add_second(link, CODE_MAX_BYTES);
    const uint32_t lost_second = link->ticks;
    add_second(link, 4);

    GThread *reader = g_thread_new("reader", receive, link);
    while (recorder_size_bytes(link->recorder) < 4 * (uint64_t)CODE_MAX_BYTES)
        g_usleep(1000);
    add_second(link, 4);
    writer_finish(link->script->writer, script_ns(link->ticks * UINT64_C(1000)));
    assert_true(recorder_close(link->recorder, NULL));
    g_thread_join(reader);

    g_autoptr(Store) store = link->received;
    assert_true(busy_in(store, 0) == 50 && busy_in(store, lost_second + 1) == 50);
    assert_true(isnan(busy_in(store, lost_second)));
    g_autofree char *dump =
        script_dump(store, (TimeRange){script_ns(lost_second * UINT64_C(1000)), INT64_MAX});
    g_autofree char *expected = g_strdup_printf("%u000000 5 0 1 main;work;\n", lost_second + 1);
    assert_string_equal(dump, expected);
    assert_non_null(strstr(store_notice(store, 0)->text, "dropped and show as gaps"));
    assert_null(store_notice(store, 1));
}

static void assert_gives_up(Link *link, uint64_t patience_ns, int hurry_fd)
{
    add_second(link, CODE_MAX_BYTES);
    recorder_limit_wait(link->recorder, patience_ns, hurry_fd);
    g_autoptr(GError) error = NULL;
    assert_false(recorder_close(link->recorder, &error));
    assert_non_null(strstr(error->message, "gave up waiting"));
}

static void closing_outlasts_no_stall(void **state)
{
    assert_gives_up(*state, NS_PER_MS, -1);
}

static void a_signal_ends_the_wait_sooner(void **state)
{
    const int hurry_fd = eventfd(1, EFD_CLOEXEC);
    assert_gives_up(*state, 86400 * NS_PER_S, hurry_fd);
    close(hurry_fd);
}

static void text_before_the_header_is_no_damage(G_GNUC_UNUSED void **state)
{
    static const char *const preambles[] = {"\n",
                                            "Last login: never\r\n",
                                            "D",
                                            "\033[1m\xd7\x90",
                                            "DRILLTOP is installed here\n",
                                            "see DRILLTOP"};
    g_autoptr(Script) script = script_new(0, 0);
    writer_finish(script->writer, script_ns(1));
    g_autofree char *path = script_write_file(script);
    g_autofree char *bytes = NULL;
    size_t size_bytes = 0;
    assert_true(g_file_get_contents(path, &bytes, &size_bytes, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(preambles); i++) {
        g_autoptr(GString) stream = g_string_new(preambles[i]);
        g_string_append_len(stream, bytes, (gssize)size_bytes);
        assert_true(g_file_set_contents_full(path, stream->str, (gssize)stream->len,
                                             G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
        g_autoptr(Store) store = store_open(path, NULL);
        assert_true(store != NULL && store_complete(store));
    }
    g_unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_reader_that_resumes_finds_a_gap_and_then_whole_stacks,
                                        open_link, close_link),
        cmocka_unit_test_setup_teardown(closing_outlasts_no_stall, open_link, close_link),
        cmocka_unit_test_setup_teardown(a_signal_ends_the_wait_sooner, open_link, close_link),
        cmocka_unit_test(text_before_the_header_is_no_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

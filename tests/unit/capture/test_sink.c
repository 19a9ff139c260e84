/* What a collector tells its sink, as the writer then has it. */
#include "capture/sink/namer.h"
#include "check.h"
#include "store/script.h"

static void the_slowest_sink_sets_the_progress(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    Sink *fast = sink_new(script->writer, NULL, FRAMES_ANYWHERE);
    Sink *slow = sink_new(script->writer, NULL, FRAMES_ANYWHERE);
    sink_advance(fast, script_ns(5000));
    assert_int_equal(writer_collected_ns(script->writer), script_ns(0));
    sink_advance(slow, script_ns(2000));
    assert_int_equal(writer_collected_ns(script->writer), script_ns(2000));
    sink_advance(slow, script_ns(9000));
    assert_int_equal(writer_collected_ns(script->writer), script_ns(5000));
    sink_free(fast);
    sink_free(slow);
}

static void a_notice_is_formatted_and_kept_once(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    Sink *sink = sink_new(script->writer, NULL, FRAMES_ANYWHERE);
    sink_warn(sink, "%s is late", "100%s");
    sink_warn(sink, "%s is late", "100%s");
    sink_inform(sink, "All is well");
    sink_free(sink);

    Notice notice;
    assert_true(writer_notice(script->writer, 0, &notice));
    assert_string_equal(notice.text, "100%s is late");
    assert_true(notice.warning);
    assert_true(writer_notice(script->writer, 1, &notice));
    assert_false(notice.warning);
    assert_false(writer_notice(script->writer, 2, &notice));
}

static void a_module_needs_no_image(void **state G_GNUC_UNUSED)
{
    static const Module module = {1, MODULE_FILE, "/bin/app", ""};
    static const Task task = {1, 100, 100, SCRIPT_START_NS, "app", "app", "/"};
    g_autoptr(Script) script = script_new(1 << 20, 0);
    Namer *namer = namer_start(symbolizer_new(&(SymbolOptions){0}), script->writer);
    Sink *sink = sink_new(script->writer, namer, FRAMES_ANYWHERE);
    const uint32_t profile =
        sink_add_profile(sink, &(Profile){.name = "made-up", .source = "test"});
    sink_add_sample(sink, profile,
                    &(Sample){script_ns(1), 1, .task = &task, {&(Location){&module, 16}, 1}});
    sink_advance(sink, script_ns(2));
    assert_int_equal(writer_collected_ns(script->writer), script_ns(2));
    sink_free(sink);
    namer_stop(namer, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slowest_sink_sets_the_progress),
        cmocka_unit_test(a_notice_is_formatted_and_kept_once),
        cmocka_unit_test(a_module_needs_no_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

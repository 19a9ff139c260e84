/* What a collector tells its sink, as the writer then has it. */
#include "check.h"
#include "drilltop/capture/sink.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slowest_sink_sets_the_progress),
        cmocka_unit_test(a_notice_is_formatted_and_kept_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The watermark: from collectors' reports, through the writer and a file, to the store. */
#include <unistd.h>

#include "check.h"
#include "indexed.h"

static const Metric BUSY = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT};

static void poll_second(Script *script, uint64_t second)
{
    writer_add_readings(script->writer, script_range((second - 1) * 1000, second * 1000),
                        &(Reading){&BUSY, (double)(second * 7919 % 101)}, 1);
    writer_flush(script->writer);
}

static void report(Script *script, uint32_t collector, uint64_t time_ms)
{
    writer_report_progress(script->writer, collector, script_ns(time_ms));
}

static void the_slowest_collector_and_the_names_set_it(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    const uint32_t quick = writer_add_collector(script->writer);
    const uint32_t slow = writer_add_collector(script->writer);
    writer_report_named(script->writer, script_ns(100000));
    report(script, quick, 9000);
    poll_second(script, 10);
    assert_int_equal(store_watermark_ns(script->store), script_ns(0));

    report(script, slow, 4000);
    poll_second(script, 11);
    assert_int_equal(store_watermark_ns(script->store), script_ns(4000));

    writer_report_progress(script->writer, slow, UINT64_MAX);
    writer_report_named(script->writer, script_ns(7000));
    poll_second(script, 12);
    assert_int_equal(store_watermark_ns(script->store), script_ns(7000));

    writer_finish(script->writer, script_ns(12000));
    assert_int_equal(store_watermark_ns(script->store), script_ns(12000));
}

static void a_stuck_collector_holds_it_for_a_minute(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    report(script, writer_add_collector(script->writer), 5000);
    writer_report_named(script->writer, script_ns(5000));
    poll_second(script, 60);
    assert_int_equal(store_watermark_ns(script->store), script_ns(5000));
    poll_second(script, 100);
    assert_int_equal(store_watermark_ns(script->store), script_ns(40000));
}

static void a_recording_without_one_is_taken_to_be_15_seconds_behind(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    poll_second(script, 100);
    assert_int_equal(store_watermark_ns(script->store), script_ns(85000));
}

static void an_index_leads_to_the_last_of_its_stretch(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    const uint32_t collector = writer_add_collector(script->writer);
    for (uint64_t second = 4; second <= 3000; second++) {
        report(script, collector, (second - 3) * 1000);
        writer_report_named(script->writer, writer_collected_ns(script->writer));
        poll_second(script, second);
    }
    writer_finish(script->writer, script_ns(3000000));
    g_autofree char *path = indexed_record(script);
    uint32_t indexes = 0;
    g_autoptr(Store) store = indexed_skim(path, &indexes);
    unlink(path);
    assert_int_equal(indexes, 2);
    assert_int_equal(store_watermark_ns(store), script_ns(3000000));
    /* Each chunk that is read adds one to the revision. */
    assert_in_range(store_revision(store), 1, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slowest_collector_and_the_names_set_it),
        cmocka_unit_test(a_stuck_collector_holds_it_for_a_minute),
        cmocka_unit_test(a_recording_without_one_is_taken_to_be_15_seconds_behind),
        cmocka_unit_test(an_index_leads_to_the_last_of_its_stretch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

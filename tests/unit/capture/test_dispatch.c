/* Which subscriber gets which of perf's records, and in what order. */
#include "capture/perf/dispatch.h"
#include "check.h"

typedef struct {
    const char *name;
    GString *log;
} Listener;

static void note(void *user, const char *what)
{
    const Listener *listener = user;
    g_string_append_printf(listener->log, "%s:%s ", listener->name, what);
}

static void before_record(uint64_t time_ns G_GNUC_UNUSED, void *user)
{
    note(user, "before");
}

static void on_record(const RecordSource *source G_GNUC_UNUSED, const Record *record, void *user)
{
    note(user, record->type == PERF_RECORD_SAMPLE ? "sample" : "other");
}

static void on_gap(const RecordSource *source G_GNUC_UNUSED, const Gap *gap G_GNUC_UNUSED,
                   void *user)
{
    note(user, "gap");
}

static void on_advance(uint64_t time_ns G_GNUC_UNUSED, void *user)
{
    note(user, "advance");
}

static void expect(GString *log, const char *calls)
{
    assert_string_equal(log->str, calls);
    g_string_truncate(log, 0);
}

static void subscribers_get_only_their_kinds_in_order(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) log = g_string_new(NULL);
    Listener a = {"a", log};
    Listener b = {"b", log};
    Dispatch dispatch = {0};
    dispatch_subscribe(&dispatch, &(Subscriber){RECORDS_SAMPLES | RECORDS_SIDE_BAND, NULL,
                                                on_record, on_gap, on_advance, &a});
    dispatch_subscribe(&dispatch, &(Subscriber){RECORDS_SIDE_BAND | RECORDS_SWITCHES, before_record,
                                                on_record, on_gap, on_advance, &b});
    const RecordSource cpu = {.profile = 0};
    const RecordSource switches = {.profile = SOURCE_SWITCHES};
    const Record sample = {.type = PERF_RECORD_SAMPLE};

    dispatch_record(&dispatch, &cpu, &sample);
    expect(log, "b:before a:sample ");
    dispatch_record(&dispatch, &switches, &sample);
    expect(log, "b:before b:sample ");
    dispatch_record(&dispatch, &cpu, &(Record){.type = PERF_RECORD_FORK});
    expect(log, "b:before a:other b:other ");
    dispatch_record(&dispatch, &(RecordSource){.profile = SOURCE_DATA_MAPPINGS},
                    &(Record){.type = PERF_RECORD_FORK});
    expect(log, "b:before ");
    dispatch_gap(&dispatch, &cpu, &(Gap){.lost = 1});
    dispatch_gap(&dispatch, &switches, &(Gap){.lost = 1});
    expect(log, "a:gap b:gap ");
    dispatch_advance(&dispatch, NS_PER_S);
    expect(log, "b:advance a:advance ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subscribers_get_only_their_kinds_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

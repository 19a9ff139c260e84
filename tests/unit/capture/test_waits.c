/*
 * The wait tracker: made-up records in, known samples out. The sampler's switch tracing and the
 * thread poller are replaced by the stand-ins below; the pipeline, writer and store are real.
 */
#include "capture/offcpu/thread_poller.h"
#include "capture/offcpu/wait_buffer.h"
#include "capture/offcpu/waits.h"
#include "capture/sink/namer.h"
#include "check.h"
#include "store/script.h"

/* Above the kernel's highest, so that /proc knows none of them. */
#define PARENT (1 << 23)
#define PID (PARENT + 1)

static const RecordSource SIDE_BAND = {.profile = SOURCE_SIDE_BAND};
static const RecordSource SWITCHES = {.profile = SOURCE_SWITCHES};
static const RecordSource SWITCH_STACKS = {.profile = SOURCE_SWITCH_STACKS};

struct Sampler {
    bool may_trace;
    bool tracing;
};

bool sampler_begin_trace(Sampler *sampler, const int32_t *pids G_GNUC_UNUSED,
                         size_t pid_count G_GNUC_UNUSED, bool from_exec G_GNUC_UNUSED)
{
    sampler->tracing = sampler->may_trace;
    return sampler->tracing;
}

void sampler_end_trace(Sampler *sampler)
{
    sampler->tracing = false;
}

static struct ThreadPoller {
    bool polling;
    GQueue thread_snapshots;
} poller;

ThreadPoller *thread_poller_start(const ThreadPollerOptions *options G_GNUC_UNUSED)
{
    return &poller;
}

void thread_poller_stop(ThreadPoller *thread_poller)
{
    assert_true(g_queue_is_empty(&thread_poller->thread_snapshots));
}

void thread_poller_set_polling(ThreadPoller *thread_poller, bool polling)
{
    thread_poller->polling = polling;
}

void thread_poller_add(ThreadPoller *thread_poller G_GNUC_UNUSED, int32_t pid G_GNUC_UNUSED,
                       int32_t tid G_GNUC_UNUSED)
{
}

bool thread_poller_take_overflow(ThreadPoller *thread_poller G_GNUC_UNUSED)
{
    return false;
}

ThreadSnapshot *thread_poller_take(ThreadPoller *thread_poller, uint64_t until_ns)
{
    const ThreadSnapshot *next = g_queue_peek_head(&thread_poller->thread_snapshots);
    return next != NULL && next->time_ns <= until_ns
               ? g_queue_pop_head(&thread_poller->thread_snapshots)
               : NULL;
}

typedef struct {
    Sampler sampler;
    Script *script;
    Namer *namer;
    Dispatch dispatch;
    Pipeline *pipeline;
    Waits *waits;
    uint64_t zero_ns; /* tests count milliseconds from here */
} Rig;

static uint64_t at(const Rig *rig, uint64_t time_ms)
{
    return rig->zero_ns + time_ms * NS_PER_MS;
}

static void feed(Rig *rig, const RecordSource *source, int32_t tid, uint64_t time_ms, Record record)
{
    record.pid = PID;
    record.tid = tid;
    record.time_ns = at(rig, time_ms);
    dispatch_record(&rig->dispatch, source, &record);
}

static void advance(Rig *rig, uint64_t time_ms)
{
    dispatch_advance(&rig->dispatch, at(rig, time_ms));
    writer_flush(rig->script->writer);
}

static void enter_cpu(Rig *rig, int32_t tid, uint64_t time_ms)
{
    feed(rig, &SWITCHES, tid, time_ms, (Record){.type = PERF_RECORD_SWITCH});
}

/* `place` stands for the stack: waits with the same one are in the same place. */
static void leave_cpu(Rig *rig, int32_t tid, uint64_t time_ms, uint64_t place, uint16_t misc)
{
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_USER, place << 12};
    const uint64_t registers[64] = {0};
    const SampleRecord stack = {.callchain = chain, .callchain_length = 2, .registers = registers};
    feed(rig, &SWITCH_STACKS, tid, time_ms, (Record){.type = PERF_RECORD_SAMPLE, .sample = stack});
    feed(rig, &SWITCHES, tid, time_ms,
         (Record){.type = PERF_RECORD_SWITCH, .misc = PERF_RECORD_MISC_SWITCH_OUT | misc});
}

static void wake(Rig *rig, int32_t tid, uint64_t time_ms)
{
    const SampleRecord woken = {.raw = (const uint8_t *)&tid, .raw_bytes = sizeof tid};
    feed(rig, &SWITCHES, PARENT, time_ms, (Record){.type = PERF_RECORD_SAMPLE, .sample = woken});
}

static void sleep_between(Rig *rig, uint64_t from_ms, uint64_t to_ms, uint64_t place)
{
    leave_cpu(rig, PID, from_ms, place, 0);
    wake(rig, PID, to_ms);
    enter_cpu(rig, PID, to_ms);
}

/* The poller finds the process with these totals since its birth. */
static void poll_thread(Rig *rig, uint64_t time_ms, bool asleep, uint64_t run_ms,
                        uint64_t queued_ms, uint64_t timeslices)
{
    const ThreadSnapshot snapshot = {
        PID, PID, at(rig, time_ms),
        .totals = {run_ms * NS_PER_MS, queued_ms * NS_PER_MS, timeslices}, .asleep = asleep};
    g_queue_push_tail(&poller.thread_snapshots, g_memdup2(&snapshot, sizeof snapshot));
}

/* Of the whole system, in which the process PID is born at time 0 and runs at once. */
static Rig *rig_start(bool may_trace)
{
    Rig *rig = g_new0(Rig, 1);
    rig->sampler.may_trace = may_trace;
    rig->script = script_new(1 << 20, 0);
    Writer *writer = rig->script->writer;
    rig->namer = namer_start(symbolizer_new(&(SymbolOptions){0}), writer);
    g_autoptr(Registry) registry = registry_new("/proc");
    const ProfilerOptions options = {.registry = registry, .namer = rig->namer};
    rig->pipeline = pipeline_new(&options, false, writer);
    pipeline_subscribe(rig->pipeline, &rig->dispatch);
    rig->waits = waits_start(&options, &rig->sampler, rig->pipeline, &rig->dispatch, writer);
    rig->zero_ns =
        (MAX(clock_now_ns(), SCRIPT_START_NS) / WAIT_LONGEST_DELAY_NS + 1) * WAIT_LONGEST_DELAY_NS;
    feed(rig, &SIDE_BAND, PID, 0, (Record){.type = PERF_RECORD_FORK, .parent = {PARENT, PARENT}});
    enter_cpu(rig, PID, 0);
    return rig;
}

static void rig_stop(Rig *rig, uint64_t end_ms)
{
    advance(rig, end_ms);
    waits_stop(rig->waits, at(rig, end_ms));
    pipeline_free(rig->pipeline);
    namer_stop(rig->namer, 0);
    writer_flush(rig->script->writer);
}

static void rig_free(Rig *rig)
{
    script_free(rig->script);
    g_free(rig);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

typedef struct {
    uint64_t zero_ns;
    GPtrArray *lines;
    int32_t idle_label;
    const Dictionary *dictionary;
} Listing;

static void begin_listing(const Dictionary *dictionary, void *listing)
{
    ((Listing *)listing)->dictionary = dictionary;
}

static void list_block(const SampleBlock *block, void *user)
{
    const Listing *listing = user;
    for (size_t i = 0; i < block->count; i++) {
        const unsigned from_ms = (unsigned)((block->time_ns[i] - listing->zero_ns) / NS_PER_MS);
        const char *idle =
            dictionary_string(listing->dictionary, sample_label(block, listing->idle_label, i));
        g_ptr_array_add(listing->lines,
                        g_strdup_printf("%u-%u: %u%s%s%s", from_ms,
                                        from_ms + (unsigned)(block->span_ns[i] / NS_PER_MS),
                                        (unsigned)(block->weight[i] / NS_PER_MS),
                                        block->thinned[i] ? " estimated" : "",
                                        strcmp(idle, IDLE_THREAD) == 0 ? " idle" : "",
                                        strcmp(idle, IDLE_POOL) == 0 ? " pool" : ""));
    }
}

static gint earliest_first(gconstpointer left, gconstpointer right)
{
    return (gint)(g_ascii_strtoll(*(char *const *)left, NULL, 10) -
                  g_ascii_strtoll(*(char *const *)right, NULL, 10));
}

/* Each sample as "FROM-TO: WEIGHT" in milliseconds, with commas between. */
static char *list_samples(const Rig *rig, const char *profile)
{
    Store *store = rig->script->store;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    const Profile *found = store_find_profile(store, profile);
    store_scan(store, found, (TimeRange){0, UINT64_MAX},
               &(SampleVisitor){begin_listing, list_block},
               &(Listing){rig->zero_ns, lines, profile_find_label(found, IDLE_LABEL)});
    g_ptr_array_sort(lines, earliest_first);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv(", ", (char **)lines->pdata);
}

#define assert_samples(rig, profile, expected)                \
    do {                                                      \
        g_autofree char *listed = list_samples(rig, profile); \
        assert_string_equal(listed, expected);                \
    } while (false)

static void a_wait_is_blocked_until_the_wake_up_and_queued_after(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rig) rig = rig_start(true);
    leave_cpu(rig, PID, 100, 1, 0);
    wake(rig, PID, 300);
    enter_cpu(rig, PID, 330);
    rig_stop(rig, 400);
    assert_samples(rig, "blocked", "100-300: 200");
    assert_samples(rig, "queued", "300-330: 30");
}

static void a_preempted_thread_is_only_queued(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rig) rig = rig_start(true);
    leave_cpu(rig, PID, 100, 1, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    enter_cpu(rig, PID, 150);
    rig_stop(rig, 400);
    assert_samples(rig, "blocked", "");
    assert_samples(rig, "queued", "100-150: 50");
}

static void only_close_waits_in_one_place_are_merged(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rig) rig = rig_start(true);
    sleep_between(rig, 10, 20, 1);
    sleep_between(rig, 22, 27, 2);
    sleep_between(rig, 30, 40, 1);
    sleep_between(rig, 200, 210, 1);
    rig_stop(rig, 400);
    assert_samples(rig, "blocked", "10-40: 20, 22-27: 5, 200-210: 10");
}

static void a_wait_shows_while_it_goes_on_and_ends_with_its_thread(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rig) rig = rig_start(true);
    leave_cpu(rig, PID, 100, 1, 0);
    advance(rig, 1000);
    assert_samples(rig, "blocked", "100-1000: 900");
    feed(rig, &SIDE_BAND, PID, 1200, (Record){.type = PERF_RECORD_EXIT});
    rig_stop(rig, 5000);
    assert_samples(rig, "blocked", "100-1000: 900, 1000-1200: 200");
}

static void a_thread_that_stopped_working_long_ago_is_idle(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rig) rig = rig_start(true);
    leave_cpu(rig, PID, 1, 1, 0);
    advance(rig, 10000);
    advance(rig, 12000);
    assert_samples(rig, "blocked", "1-10000: 9999");
    rig_stop(rig, 15000);
    assert_samples(rig, "blocked", "1-10000: 9999, 10000-15000: 5000 idle");
}

static void progress_stops_at_a_wait_that_is_held_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rig) rig = rig_start(true);
    sleep_between(rig, 3000, 3001, 1);
    advance(rig, 8000);
    advance(rig, 9000);
    assert_samples(rig, "blocked", "");
    assert_int_equal(writer_collected_ns(rig->script->writer), at(rig, 3000));
    advance(rig, 10000);
    advance(rig, 11000);
    assert_samples(rig, "blocked", "3000-3001: 1");
    assert_int_equal(writer_collected_ns(rig->script->writer), at(rig, 9000));
    rig_stop(rig, 11000);
}

static void many_threads_asleep_in_one_place_are_a_pool(void **state G_GNUC_UNUSED)
{
    for (int32_t threads = 11; threads <= 12; threads++) {
        g_autoptr(Rig) rig = rig_start(true);
        for (int32_t tid = PID + 1; tid <= PID + threads; tid++) {
            feed(rig, &SIDE_BAND, tid, 0, (Record){.type = PERF_RECORD_FORK, .parent = {PID, PID}});
            enter_cpu(rig, tid, 0);
            leave_cpu(rig, tid, 0, 1, 0);
        }
        rig_stop(rig, 1000);
        g_autofree char *listed = list_samples(rig, "blocked");
        g_auto(GStrv) samples = g_strsplit(listed, ", ", -1);
        assert_int_equal(g_strv_length(samples), threads);
        for (int32_t i = 0; i < threads; i++)
            assert_string_equal(samples[i], threads == 12 ? "0-1000: 1000 pool" : "0-1000: 1000");
    }
}

static void polling_counts_as_sleep_what_the_scheduler_does_not_count(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rig) rig = rig_start(false);
    assert_true(poller.polling);
    poll_thread(rig, 100, true, 30, 10, 1);
    poll_thread(rig, 1000, true, 30, 10, 1);
    rig_stop(rig, 1000);
    assert_samples(rig, "blocked", "0-100: 60 estimated, 100-1000: 900");
    assert_samples(rig, "queued", "0-100: 10 estimated");
}

static void a_gap_in_the_trace_starts_polling_and_loses_no_time(void **state G_GNUC_UNUSED)
{
    g_autoptr(Rig) rig = rig_start(true);
    assert_false(poller.polling);
    leave_cpu(rig, PID, 100, 1, 0);
    dispatch_gap(&rig->dispatch, &SWITCHES, &(Gap){{at(rig, 200), at(rig, 210)}, .lost = 1});
    assert_true(poller.polling);
    assert_false(rig->sampler.tracing);
    /* Left over from the trace, and so not to be trusted. */
    enter_cpu(rig, PID, 220);
    poll_thread(rig, 500, true, 100, 0, 1);
    rig_stop(rig, 500);
    assert_samples(rig, "blocked", "100-500: 400");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_is_blocked_until_the_wake_up_and_queued_after),
        cmocka_unit_test(a_preempted_thread_is_only_queued),
        cmocka_unit_test(only_close_waits_in_one_place_are_merged),
        cmocka_unit_test(a_wait_shows_while_it_goes_on_and_ends_with_its_thread),
        cmocka_unit_test(a_thread_that_stopped_working_long_ago_is_idle),
        cmocka_unit_test(progress_stops_at_a_wait_that_is_held_back),
        cmocka_unit_test(many_threads_asleep_in_one_place_are_a_pool),
        cmocka_unit_test(polling_counts_as_sleep_what_the_scheduler_does_not_count),
        cmocka_unit_test(a_gap_in_the_trace_starts_polling_and_loses_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

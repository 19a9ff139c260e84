/* Draining, ordering and sizing, on rings in ordinary memory that the test fills as a kernel would.
 */
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "sampler/rings/overload.h"
#include "sampler/rings/ring_sizes.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define FAKE_BYTES (4 * KIB)

typedef struct {
    struct perf_event_mmap_page control;
    uint64_t words[FAKE_BYTES / 8];
    PerfStream stream;
    Ring ring;
} Fake;

typedef struct {
    size_t count;
    uint64_t times[1024];
    uint64_t weight;
    Gap gap; /* all gaps together */
} Seen;

static Fake *fake_new(uint32_t thinning)
{
    Fake *fake = g_new0(Fake, 1);
    fake->control.data_offset = offsetof(Fake, words);
    fake->stream = (PerfStream){
        .source = {{.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR, .sample_id_all = true},
                   0,
                   thinning},
        .rate_hz = 10000,
    };
    fake->ring = (Ring){&fake->stream, .control = &fake->control, .size_bytes = FAKE_BYTES};
    return fake;
}

static void put(Fake *fake, uint32_t type, const uint64_t *words, uint64_t count)
{
    for (uint64_t i = 0; i <= count; i++, fake->control.data_head += 8)
        fake->words[fake->control.data_head % FAKE_BYTES / 8] =
            i == 0 ? type | (count + 1) * 8 << 48 : words[i - 1];
}

static void put_sample(Fake *fake, uint64_t time_ns)
{
    put(fake, PERF_RECORD_SAMPLE, (uint64_t[]){time_ns, ~time_ns}, 2);
}

static void note(const RecordSource *source G_GNUC_UNUSED, const Record *record, const Gap *gap,
                 void *user)
{
    Seen *seen = user;
    if (record != NULL) {
        assert_int_equal(record->sample.address, ~record->time_ns);
        seen->weight += record->sample.period;
        seen->times[seen->count++] = record->time_ns;
    } else {
        seen->gap = (Gap){range_union(seen->gap.range, gap->range), seen->gap.lost + gap->lost,
                          seen->gap.throttled + gap->throttled};
    }
}

static Seen drain(Fake *const *fakes, size_t count, uint64_t until_ns, size_t limit_bytes)
{
    g_autoptr(Batch) batch = batch_new();
    g_autofree void *scratch = g_malloc(RECORD_MAX_BYTES);
    const DrainPass pass = {batch, limit_bytes, until_ns,
                            0,     scratch,     .side_band_limit_bytes = 2 * limit_bytes};
    for (size_t i = 0; i < count; i++) {
        ring_drain(&fakes[i]->ring, &pass);
        ring_report_last_losses(&fakes[i]->ring, &pass);
    }
    Seen seen = {0};
    batch_replay(batch, note, &seen);
    return seen;
}

/* Records of 24 bytes wrap at every position, and each cut leaves some behind. */
static void cpus_merge_into_one_order(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    Fake *fakes[] = {fake_new(1), fake_new(1), fake_new(1)};
    uint64_t written_ns = 0;
    uint64_t expected_ns = 1;
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < 100; i++)
            put_sample(fakes[g_rand_int_range(random, 0, 3)], ++written_ns);
        const uint64_t cut_ns = written_ns - (uint64_t)g_rand_int_range(random, 0, 20);
        const Seen seen = drain(fakes, 3, cut_ns, SIZE_MAX);
        for (size_t i = 0; i < seen.count; i++)
            assert_int_equal(seen.times[i], expected_ns++);
        assert_int_equal(expected_ns, cut_ns + 1);
    }
    for (size_t i = 0; i < 3; i++)
        g_free(fakes[i]);
}

static void what_does_not_fit_is_counted(void **state G_GNUC_UNUSED)
{
    g_autofree Fake *fake = fake_new(1);
    for (uint64_t time_ns = 1; time_ns <= 50; time_ns++)
        put_sample(fake, time_ns);
    const Seen seen = drain(&fake, 1, 100, 500);
    assert_in_range(seen.count, 1, 49);
    assert_int_equal(seen.gap.lost, 50 - seen.count);
    assert_int_equal(seen.gap.range.from_ns, seen.count + 1);
    assert_int_equal(fake->control.data_tail, fake->control.data_head);
}

static void kernel_losses_lie_between_their_neighbours(void **state G_GNUC_UNUSED)
{
    g_autofree Fake *fake = fake_new(1);
    put_sample(fake, 100);
    put(fake, PERF_RECORD_LOST, (uint64_t[]){0, 42, 900}, 3);
    put_sample(fake, 900);
    Seen seen = drain(&fake, 1, 1000, SIZE_MAX);
    assert_true(seen.gap.lost == 42 && seen.gap.range.from_ns == 100 &&
                seen.gap.range.to_ns == 900);

    fake->ring.lost_by_closed_events = 50;
    seen = drain(&fake, 1, 2000, SIZE_MAX);
    assert_true(seen.gap.lost == 8 && seen.gap.range.from_ns == 900);
}

static void a_pause_counts_its_missed_samples(void **state G_GNUC_UNUSED)
{
    g_autofree Fake *fake = fake_new(1);
    put(fake, PERF_RECORD_THROTTLE, (uint64_t[]){NS_PER_MS, 0, 0, NS_PER_MS}, 4);
    put(fake, PERF_RECORD_UNTHROTTLE, (uint64_t[]){4 * NS_PER_MS, 0, 0, 4 * NS_PER_MS}, 4);
    assert_int_equal(drain(&fake, 1, NS_PER_S, SIZE_MAX).gap.throttled, 30);

    /* A task that sleeps through its pause misses no more than a tick's worth. */
    put(fake, PERF_RECORD_THROTTLE, (uint64_t[]){NS_PER_S, 0, 0, NS_PER_S}, 4);
    put(fake, PERF_RECORD_UNTHROTTLE, (uint64_t[]){9 * NS_PER_S, 0, 0, 9 * NS_PER_S}, 4);
    assert_int_equal(drain(&fake, 1, 10 * NS_PER_S, SIZE_MAX).gap.throttled, 100);

    /* Pauses shorter than the period add up; they do not count one each. */
    fake->stream.rate_hz = 100;
    for (uint64_t at_ns = 11 * NS_PER_S; at_ns < 21 * NS_PER_S; at_ns += NS_PER_S) {
        const uint64_t end_ns = at_ns + 4 * NS_PER_MS;
        put(fake, PERF_RECORD_THROTTLE, (uint64_t[]){at_ns, 0, 0, at_ns}, 4);
        put(fake, PERF_RECORD_UNTHROTTLE, (uint64_t[]){end_ns, 0, 0, end_ns}, 4);
    }
    assert_int_equal(drain(&fake, 1, 30 * NS_PER_S, SIZE_MAX).gap.throttled, 4);
}

static void thinning_keeps_every_nth(void **state G_GNUC_UNUSED)
{
    g_autofree Fake *fake = fake_new(5);
    for (uint64_t time_ns = 1; time_ns <= 50; time_ns++)
        put_sample(fake, time_ns);
    const Seen seen = drain(&fake, 1, 100, SIZE_MAX);
    assert_true(seen.count == 10 && seen.times[1] == 10 && seen.gap.lost == 0);
}

static void count_by_parity(const RecordSource *source G_GNUC_UNUSED, const Record *record,
                            const Gap *gap G_GNUC_UNUSED, void *user)
{
    ((uint32_t *)user)[record->tid % 2]++;
}

/* Even and odd tids take turns, 500 samples each. A tid is new after `life` turns. */
static void assert_shared_fairly(uint32_t thinning, uint64_t life)
{
    g_autofree Fake *fake = fake_new(thinning);
    fake->stream.source.attr.sample_type = PERF_SAMPLE_TID;
    g_autoptr(Batch) batch = batch_new();
    g_autofree void *scratch = g_malloc(RECORD_MAX_BYTES);
    for (uint64_t turn = 0; turn < 1000; turn++) {
        const uint64_t tid = 2 + turn / 2 / life * 2 + turn % 2;
        put(fake, PERF_RECORD_SAMPLE, (uint64_t[]){tid << 32 | tid}, 1);
        ring_drain(&fake->ring, &(DrainPass){batch, SIZE_MAX, .scratch = scratch});
    }
    uint32_t kept[2] = {0};
    batch_replay(batch, count_by_parity, kept);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        assert_in_range(kept[i], 500 / thinning - 5, 500 / thinning + 5);
}

static void thinning_favours_no_thread(void **state G_GNUC_UNUSED)
{
    for (uint32_t thinning = 2; thinning <= 5; thinning++) {
        assert_shared_fairly(thinning, 500);
        assert_shared_fairly(thinning, 1);
    }
}

static void merged_faults_keep_their_weight(void **state G_GNUC_UNUSED)
{
    g_autofree Fake *fake = fake_new(1);
    g_random_set_seed(3);
    fake->stream.source.adaptive = true;
    fake->stream.source.attr.sample_type |= PERF_SAMPLE_PERIOD;
    for (uint64_t time_ns = 1; time_ns <= 42; time_ns++)
        put(fake, PERF_RECORD_SAMPLE, (uint64_t[]){time_ns, ~time_ns, time_ns}, 3);
    g_autoptr(Batch) batch = batch_new();
    ring_drain(&fake->ring, &(DrainPass){batch, SIZE_MAX, 41, .faults_merged = 3});
    ring_drain(&fake->ring, &(DrainPass){batch, SIZE_MAX, 42});
    Seen seen = {0};
    batch_replay(batch, note, &seen);
    assert_in_range(seen.count, 1, 30);
    assert_int_equal(seen.weight, 42 * 43 / 2);
}

/* A CPU that is always busy, with a load of exactly the nominal period, drained every 250 ms. */
static void varied_periods_cover_a_load_and_keep_the_total(void **state G_GNUC_UNUSED)
{
    const uint64_t nominal_ns = NS_PER_S / 99;
    const uint64_t length_ns = 600 * NS_PER_S;
    g_random_set_seed(11);
    Jitter jitter = jitter_new(nominal_ns, 0);
    uint64_t tenths[10] = {0};
    uint64_t total_ns = 0;
    uint64_t samples = 0;
    uint64_t next_ns = jitter.period;
    for (uint64_t now_ns = 0; now_ns <= length_ns; now_ns += 250 * NS_PER_MS) {
        for (; next_ns <= now_ns; next_ns += jitter.period, samples++) {
            const uint64_t weight = jitter_weigh(&jitter);
            tenths[next_ns % nominal_ns * 10 / nominal_ns] += weight;
            total_ns += weight;
        }
        const uint64_t period = jitter_next_period(&jitter, now_ns);
        if (period != 0) {
            jitter_set_period(&jitter, period, now_ns);
            next_ns = now_ns + period;
        }
    }
    assert_in_range(total_ns, length_ns / 1000 * 999, length_ns / 1000 * 1001);
    assert_in_range(samples, 600 * 98, 600 * 100);
    for (size_t i = 0; i < G_N_ELEMENTS(tenths); i++)
        assert_in_range(tenths[i], total_ns / 1000 * 95, total_ns / 1000 * 105);
}

/* A change restarts the period, so a CPU that is seldom busy would never complete one. */
static void an_idle_cpu_keeps_its_period(void **state G_GNUC_UNUSED)
{
    Jitter jitter = jitter_new(NS_PER_MS, 0);
    jitter_weigh(&jitter);
    assert_int_equal(jitter_next_period(&jitter, 3600 * NS_PER_S), 0);
}

static void note_size(const RecordSource *source G_GNUC_UNUSED, const Record *record,
                      const Gap *gap G_GNUC_UNUSED, void *user)
{
    if (record != NULL)
        g_string_append_printf(user, "%" G_GUINT64_FORMAT " ", record->map.size_bytes);
}

static void put_mapping(Fake *fake, uint64_t pid, uint64_t size_bytes, const char path[8])
{
    uint64_t words[] = {pid, 4096, size_bytes, 0, 0, fake->control.data_head};
    memcpy(&words[4], path, sizeof *words);
    put(fake, PERF_RECORD_MMAP, words, G_N_ELEMENTS(words));
}

static void a_heap_that_regrows_is_told_of_once(void **state G_GNUC_UNUSED)
{
    g_autofree Fake *fake = fake_new(1);
    fake->stream.source.profile = SOURCE_DATA_MAPPINGS;
    const char heap[8] = "[heap]";
    put_mapping(fake, 7, 20, heap);
    put_mapping(fake, 7, 10, heap);
    put_mapping(fake, 7, 20, heap);
    put_mapping(fake, 7, 30, heap);
    put_mapping(fake, 8, 29, heap);
    put_mapping(fake, 8, 28, (const char[8]){"//anon"});
    put_mapping(fake, 8, 27, heap);
    g_autoptr(Batch) batch = batch_new();
    ring_drain(&fake->ring,
               &(DrainPass){batch, .until_ns = NS_PER_S, .side_band_limit_bytes = MIB});
    g_autoptr(GString) sizes = g_string_new(NULL);
    batch_replay(batch, note_size, sizes);
    assert_string_equal(sizes->str, "20 30 29 28 27 ");
    assert_int_equal(fake->ring.drained, 7);
}

static void a_storm_of_faults_lasts_as_long_as_the_faults(void **state G_GNUC_UNUSED)
{
    const PerfStream stream = {.mode = STREAM_FAULTS};
    Ring ring = {&stream, .events = g_hash_table_new(NULL, NULL)};
    g_autoptr(GPtrArray) rings = g_ptr_array_new();
    g_ptr_array_add(rings, &ring);
    OverloadControl overload = {0};
    for (uint64_t tenths = 1; tenths <= 340; tenths++) {
        ring.drained = tenths > 300 ? 10 : ring.paused ? 15 : 200;
        ring.drained_period = tenths > 300 ? 10 : 5000;
        overload_review(&overload, rings, &(DrainPass){.until_ns = tenths * NS_PER_S / 10});
        if (tenths <= 4 || tenths >= 330)
            assert_false(ring.paused);
        else if (tenths <= 300)
            assert_true(ring.paused);
    }
    g_hash_table_unref(ring.events);
}

static PerfStream timer_stream(uint32_t rate_hz)
{
    const struct perf_event_attr attr = {.sample_period = NS_PER_S / rate_hz,
                                         .sample_stack_user = 48 * KIB};
    return (PerfStream){{attr, 0, 1}, .rate_hz = rate_hz, .steady = true};
}

static void rings_follow_the_rate(void **state G_GNUC_UNUSED)
{
    PerfStream slow = timer_stream(99);
    const PerfStream fast = timer_stream(999);
    assert_int_equal(ring_wanted_bytes(&slow, 1), 4 * MIB);
    assert_int_equal(ring_wanted_bytes(&fast, 1), 16 * MIB);

    stream_fit_to_ring(&slow, 256 * KIB, 5);
    assert_true(slow.source.attr.sample_stack_user == 32 * KIB && slow.source.thinning == 1);
    PerfStream roomy = timer_stream(100);
    stream_fit_to_ring(&roomy, 2 * MIB, 5);
    assert_true(roomy.source.thinning == 5 && roomy.source.attr.sample_period == 2 * NS_PER_MS);
}

/* The rings of a default run without a PMU. */
static GArray *usual_streams(uint32_t rate_hz)
{
    const RecordSource stacks = {{.sample_stack_user = 48 * KIB}};
    const PerfStream streams[] = {
        {.source.profile = SOURCE_SIDE_BAND},
        timer_stream(rate_hz),
        {stacks, .mode = STREAM_FAULTS, .ring_bytes = PLAN_STACKS_RING_BYTES},
        {.mode = STREAM_FAULT_STORM},
        {stacks, .mode = STREAM_FAULTS, .ring_bytes = PLAN_STACKS_RING_BYTES / 2},
        {.mode = STREAM_FAULT_STORM},
        {.ring_bytes = PLAN_RECORDS_RING_BYTES},
        {.mode = STREAM_TRACE, .ring_bytes = PLAN_RECORDS_RING_BYTES},
        {stacks, .mode = STREAM_TRACE, .ring_bytes = PLAN_STACKS_RING_BYTES},
    };
    return g_array_append_vals(g_array_new(false, false, sizeof(PerfStream)), streams,
                               G_N_ELEMENTS(streams));
}

/* Without the control pages, whose size depends on the machine. */
static uint64_t locked_mib(uint32_t rate_hz, uint32_t cpu_count, uint64_t memory_gib)
{
    g_autoptr(GArray) streams = usual_streams(rate_hz);
    const uint64_t memory_bytes = memory_gib * 1024 * MIB;
    const uint32_t halvings = rings_halvings(streams, false, cpu_count, memory_bytes);
    const uint64_t each_bytes = rings_bytes_per_cpu(streams, false, halvings);
    assert_true(each_bytes * cpu_count <= MIN(1024 * MIB, memory_bytes / 32));
    return (each_bytes - 7 * (uint64_t)getpagesize()) * cpu_count / MIB;
}

/* The table in docs/reference/profiles.md. */
static void ring_memory_is_capped(void **state G_GNUC_UNUSED)
{
    assert_int_equal(locked_mib(99, 2, 4), 20);
    assert_int_equal(locked_mib(99, 16, 64), 160);
    assert_int_equal(locked_mib(99, 64, 256), 640);
    assert_int_equal(locked_mib(99, 256, 1024), 704);
    assert_int_equal(locked_mib(999, 256, 1024), 928);
    for (uint32_t cpu_count = 1; cpu_count <= 1024; cpu_count *= 2)
        for (uint32_t rate_hz = 1; rate_hz <= 100000; rate_hz *= 10)
            assert_true(locked_mib(rate_hz, cpu_count, 2 * (uint64_t)cpu_count) > 0);
}

static void only_rings_with_a_known_rate_are_left_to_the_timer(void **state G_GNUC_UNUSED)
{
    PerfStream stream = timer_stream(99);
    const uint64_t interval_ns = ring_drain_interval_ns(&(Ring){&stream, .size_bytes = 4 * MIB});
    assert_int_equal(interval_ns / NS_PER_MS, 273); /* 27 of the 81 samples that it holds */
    assert_int_equal(ring_drain_interval_ns(&(Ring){&stream, .size_bytes = 256 * KIB}), 0);
    stream.steady = false;
    const Ring owner = {&stream, .size_bytes = 4 * MIB};
    assert_int_equal(ring_drain_interval_ns(&owner), 0);
    stream.mode = STREAM_FAULT_STORM;
    assert_int_equal(ring_drain_interval_ns(&(Ring){&stream, .owner = &owner}), interval_ns);
}

static void a_backlog_costs_samples_before_mappings(void **state G_GNUC_UNUSED)
{
    g_autofree Fake *fake = fake_new(1);
    fake->stream.source.profile = SOURCE_SIDE_BAND;
    for (uint64_t time_ns = 1; time_ns <= 50; time_ns++)
        put_sample(fake, time_ns);
    const Seen seen = drain(&fake, 1, 100, 500);
    assert_in_range(seen.count, 15, 20); /* of 64 bytes each, in twice the limit */
    assert_true(seen.gap.lost >= 50 - seen.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpus_merge_into_one_order),
        cmocka_unit_test(what_does_not_fit_is_counted),
        cmocka_unit_test(kernel_losses_lie_between_their_neighbours),
        cmocka_unit_test(a_pause_counts_its_missed_samples),
        cmocka_unit_test(thinning_keeps_every_nth),
        cmocka_unit_test(thinning_favours_no_thread),
        cmocka_unit_test(merged_faults_keep_their_weight),
        cmocka_unit_test(varied_periods_cover_a_load_and_keep_the_total),
        cmocka_unit_test(an_idle_cpu_keeps_its_period),
        cmocka_unit_test(a_heap_that_regrows_is_told_of_once),
        cmocka_unit_test(a_storm_of_faults_lasts_as_long_as_the_faults),
        cmocka_unit_test(rings_follow_the_rate),
        cmocka_unit_test(ring_memory_is_capped),
        cmocka_unit_test(only_rings_with_a_known_rate_are_left_to_the_timer),
        cmocka_unit_test(a_backlog_costs_samples_before_mappings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

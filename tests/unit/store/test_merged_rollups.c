/* A file of many segments is read through merged rollups and copies of pages, and answers the same.
 */
#include <math.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/query/hotspots.h"
#include "drilltop/store/names.h"
#include "indexed.h"
#include "store/format/rollup_rows.h"
#include "store/format/seal.h"
#include "store/indexing/rollup_merger.h"

/* One has no samples, so there are merged rollups of 64, 4 and 4, and then three segments alone. */
#define SEGMENTS 76
#define IDLE_SEGMENT 5
#define SEGMENT_MS 1000
#define TRIALS 24

static const Metric METRICS[] = {{"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1},
                                 {"sensor.chip.air", "Air", "cpu", UNIT_CELSIUS, 2}};

typedef struct {
    Script *script;
    char *path;
    Store *file;
} Fixture;

static uint32_t below(GRand *random, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (gint32)limit);
}

static void add_sample(Script *script, GRand *random, uint32_t segment)
{
    const uint32_t thread = below(random, 16);
    Task task = script_task(10 + (int32_t)thread / 2, "server");
    task.tid = 10 + (int32_t)thread;
    /* A thread goes by its latest name, which the segments at a window's edges need not have. */
    task.thread_name = segment < 30 ? "early" : segment < 50 ? "middle" : "late";
    task.serial = 1 + thread + 16 * (uint64_t)task.thread_name[0];
    g_autofree char *stack = g_strdup_printf("%s;f%u+inlined", below(random, 9) == 0 ? "…" : "main",
                                             below(random, 4 + segment / 16));
    const Sample sample = {script_ns(segment * SEGMENT_MS + below(random, SEGMENT_MS)),
                           1000 + below(random, 1000 * (1 + segment)), below(random, 4),
                           below(random, 8) == 0};
    indexed_add_sample(script, random, sample, &task, stack);
}

static int make_recording(void **state)
{
    Script *script = script_new_of(&LABELLED_CPU, 0, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    const uint32_t cpu = script->profile;
    const uint32_t rare = writer_add_profile(script->writer, &(Profile){"faults", "", UNIT_COUNT});
    for (uint32_t segment = 0; segment < SEGMENTS; segment++) {
        for (uint32_t i = 0; i < 480 && segment != IDLE_SEGMENT; i++) {
            script->profile = segment % 11 == 3 && i < 5 ? rare : cpu;
            add_sample(script, random, segment);
        }
        for (uint32_t ms = segment * SEGMENT_MS; ms < (segment + 1) * SEGMENT_MS; ms += 200) {
            const Reading readings[] = {{&METRICS[0], below(random, 1000) / 10.0},
                                        {&METRICS[1], below(random, 5000) / 100.0 - 20}};
            writer_add_readings(script->writer, script_range(ms + below(random, 2), ms + 200),
                                readings, segment > 9 && below(random, 3) > 0 ? 2 : 1);
        }
        writer_start_afresh(script->writer);
        writer_flush(script->writer);
    }
    writer_finish(script->writer, script_ns((uint64_t)SEGMENTS * SEGMENT_MS));
    Fixture fixture = {script, indexed_record(script)};
    fixture.file = indexed_skim(fixture.path, &(uint32_t){0});
    *state = g_memdup2(&fixture, sizeof fixture);
    return 0;
}

static int free_recording(void **state)
{
    Fixture *fixture = *state;
    store_free(fixture->file);
    script_free(fixture->script);
    unlink(fixture->path);
    g_free(fixture->path);
    g_free(fixture);
    return 0;
}

static void pass_dictionary(const Dictionary *dictionary G_GNUC_UNUSED, void *user G_GNUC_UNUSED)
{
}

static void count_block(const SampleBlock *block G_GNUC_UNUSED, void *count)
{
    ++*(uint32_t *)count;
}

static bool take_any(const Dictionary *rollup_dictionary G_GNUC_UNUSED, void *user G_GNUC_UNUSED)
{
    return true;
}

/* The chunks that a query of the first profile goes through. */
static uint32_t blocks_in(Store *store, TimeRange window)
{
    uint32_t count = 0;
    store_scan(store, store_profile(store, 0), window,
               &(SampleVisitor){pass_dictionary, count_block, NULL, take_any}, &count);
    return count;
}

static void a_long_window_reads_few_chunks(void **state)
{
    const Fixture *fixture = *state;
    assert_int_equal(blocks_in(fixture->script->store, TIME_RANGE_ALL), SEGMENTS - 1);
    assert_int_equal(blocks_in(fixture->file, TIME_RANGE_ALL), 1 + 2 + 3);
    /* Half of the first, three alone, merged rollups of 4, of 16 and of 4 again, and three alone.
     */
    assert_int_equal(blocks_in(fixture->file, script_range(500, 99000)), 1 + 3 + 3 + 3 + 2 + 3);
    g_autoptr(Store) copy = store_snapshot(fixture->file);
    assert_int_equal(blocks_in(copy, TIME_RANGE_ALL), 1 + 2 + 3);
}

static TimeRange any_window(GRand *random, uint32_t trial)
{
    const uint32_t a = trial % 3 == 0 ? 0 : below(random, SEGMENTS * SEGMENT_MS);
    const uint32_t b = trial == 0 ? SEGMENTS * SEGMENT_MS : below(random, SEGMENTS * SEGMENT_MS);
    return script_range(MIN(a, b), MAX(a, b));
}

static void merged_rollups_agree_with_samples(void **state)
{
    const Fixture *fixture = *state;
    Store *const stores[] = {fixture->file, fixture->script->store};
    Filter filters[] = {FILTER_NONE, FILTER_NONE, FILTER_NONE,
                        FILTER_NONE, FILTER_NONE, FILTER_NONE};
    filters[1].pid = 11;
    filters[2].function = "f3";
    filter_add_label(&filters[3], (LabelFilter){"state", "w*", true});
    filter_add_label(&filters[4], (LabelFilter){"shard", "4096"});
    filter_add_label(&filters[5], (LabelFilter){"request", .from = 10, .to = 200});
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        const TimeRange window = any_window(random, trial);
        indexed_expect_same(stores[0], stores[1], window, filters[trial % G_N_ELEMENTS(filters)]);
        char *rare[2];
        uint64_t weights[2];
        for (size_t i = 0; i < 2; i++) {
            const Query query = {store_profile(stores[i], 1), window, FILTER_NONE};
            rare[i] = indexed_describe(stores[i], query, &(bool){false});
            query_timeline(stores[i], &query, (uint64_t[]){window.from_ns, window.to_ns}, 1,
                           &weights[i]);
        }
        assert_string_equal(rare[0], rare[1]);
        assert_int_equal(weights[0], weights[1]);
        g_free(rare[0]);
        g_free(rare[1]);
    }
}

/* The row of a function that every stack ends in. */
static Hotspot leaf_row(Store *store, TimeRange window)
{
    g_autoptr(Tally) tally =
        tally_new(store, &(Query){store_profile(store, 0), window, FILTER_NONE});
    g_autoptr(GArray) rows = hotspots_list_with_self(tally, GROUP_FUNCTION, NULL);
    assert_in_range(rows->len, 0, 1);
    return rows->len > 0 ? g_array_index(rows, Hotspot, 0) : (Hotspot){0};
}

static void adjacent_windows_add_up(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        const TimeRange whole = any_window(random, trial);
        const uint64_t edge_ns =
            whole.from_ns + (uint64_t)(g_rand_double(random) * (double)range_length_ns(whole));
        const Hotspot left = leaf_row(fixture->file, (TimeRange){whole.from_ns, edge_ns});
        const Hotspot right = leaf_row(fixture->file, (TimeRange){edge_ns, whole.to_ns});
        const Hotspot both = leaf_row(fixture->file, whole);
        assert_int_equal(left.self + right.self, both.self);
        assert_int_equal(left.samples + right.samples, both.samples);
        const double variance = leaf_row(fixture->script->store, whole).variance;
        assert_true(fabs(both.variance - variance) <= variance * 1e-5);
    }
}

static void a_later_name_outdates_only_the_merged_rollups_over_its_segment(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(Store) file = store_snapshot(fixture->file);
    g_autoptr(Store) live = store_snapshot(fixture->script->store);
    NameBatch *batch = name_batch_new(20);
    name_batch_add(batch, FRAME_FIRST,
                   &(Naming){NAME_FOUND, .frames = &(SourceFrame){"renamed"}, .frame_count = 1});
    g_autoptr(Chunk) names = name_batch_finish(batch);
    store_add_chunk(file, names);
    store_add_chunk(live, names);
    indexed_expect_same(file, live, TIME_RANGE_ALL, FILTER_NONE);
    assert_int_equal(blocks_in(file, TIME_RANGE_ALL), 4 + 3 + 3 + 2 + 3);
}

static void expect_same_values(const Store *file, const Store *live)
{
    const size_t count = store_interval_count(live);
    assert_int_equal(store_interval_count(file), count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(store_interval(file, i).from_ns, store_interval(live, i).from_ns);
        for (size_t metric = 0; metric < G_N_ELEMENTS(METRICS); metric++) {
            double values[2];
            store_values(file, METRICS[metric].name, i, 1, &values[0]);
            store_values(live, METRICS[metric].name, i, 1, &values[1]);
            assert_true(isnan(values[1]) ? isnan(values[0]) : values[0] == values[1]);
        }
    }
}

/* With a chunk of the first page spoilt, only its copy can have the values. */
static void damage_to_one_of_two_forms_loses_nothing(void **state)
{
    const Fixture *fixture = *state;
    const ChunkKind kinds[] = {CHUNK_MERGED_ROLLUP, CHUNK_MERGED_ROLLUP_SEAL, CHUNK_SEAL,
                               CHUNK_PAGE, CHUNK_METRICS};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *path = indexed_spoil(fixture->path, kinds[i], 0, false);
        g_autoptr(Store) skimmed = indexed_skim(path, &(uint32_t){0});
        g_autoptr(Store) scanned = store_open(path, NULL);
        unlink(path);
        Store *live = fixture->script->store;
        indexed_expect_same(skimmed, live, script_range(0, 20500), FILTER_NONE);
        indexed_expect_same(scanned, live, TIME_RANGE_ALL, FILTER_NONE);
        expect_same_values(skimmed, live);
        store_check(skimmed);
        assert_false(store_complete(skimmed));
    }
}

/* StoredSegment 0 starts three merged rollups, each with a chunk for both profiles. */
static void a_seal_that_does_not_fit_is_ignored(void **state)
{
    const Fixture *fixture = *state;
    const MergedRollupSeal seals[] = {
        {3, 0, 2, 6},          {3, 4, 0, 6},          {3, 4, 7, 6}, {3, 4, 2, 7},
        {3, UINT64_MAX, 2, 6}, {UINT32_MAX, 4, 2, 6}, {3, 5, 2, 6}, {4, 4, 2, 6},
    };
    g_autoptr(Store) file = store_snapshot(fixture->file);
    for (size_t i = 0; i < G_N_ELEMENTS(seals); i++) {
        g_autoptr(Chunk) seal = merged_rollup_seal_encode(&seals[i], 0);
        store_add_chunk(file, seal);
    }
    indexed_expect_same(file, fixture->script->store, TIME_RANGE_ALL, FILTER_NONE);
}

static void a_segment_starts_only_so_many_merged_rollups(void **state)
{
    const Fixture *fixture = *state;
    for (uint32_t before = MAX_SEGMENT_MERGED_ROLLUPS - 1; before <= MAX_SEGMENT_MERGED_ROLLUPS;
         before++) {
        g_autoptr(Store) file = store_snapshot(fixture->file);
        for (uint32_t count = 3; count <= before; count++) {
            /* The last passes the merged rollup of 64 off as one of all. */
            const MergedRollupSeal seal = {count == before ? SEGMENTS - 1 : 0, SEGMENTS - 1, 2, 6};
            g_autoptr(Chunk) chunk = merged_rollup_seal_encode(&seal, 0);
            store_add_chunk(file, chunk);
        }
        assert_int_equal(blocks_in(file, TIME_RANGE_ALL),
                         before < MAX_SEGMENT_MERGED_ROLLUPS ? 1 : 6);
    }
}

static bool keep_merged_rollup(Chunk *chunk, void *list)
{
    if (chunk_info(chunk)->kind == CHUNK_MERGED_ROLLUP)
        g_ptr_array_add(list, chunk_ref(chunk));
    return true;
}

/* Each of four segments has 20,000 stacks, from `shift` after the first of the one before. */
static GPtrArray *merged_rollup_shifted(uint32_t shift)
{
    GPtrArray *sent = chunk_list_new();
    LabelSets sets = {0};
    RollupMerger *rollup_merger = rollup_merger_new(&sets, keep_merged_rollup, sent);
    const uint32_t unlabelled = label_sets_intern(&sets, &(LabelSet){0});
    for (uint32_t segment = 0; segment < 4; segment++) {
        g_autoptr(GPtrArray) rollups = chunk_list_new();
        RollupEncoder encoder = {{CHUNK_ROLLUP, 0, segment, {1, 2}}, rollups, &sets};
        for (uint32_t i = 0; i < 20000; i++)
            rollup_encoder_add(&encoder, &(RollupRow){1, segment * shift + i, unlabelled, 10, 2});
        rollup_encoder_finish(&encoder);
        rollup_merger_add(rollup_merger, segment, rollups);
    }
    rollup_merger_free(rollup_merger);
    label_sets_clear(&sets);
    return sent;
}

static void
a_merged_rollup_spans_chunks_and_is_written_only_if_it_saves_rows(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) apart = merged_rollup_shifted(20000);
    assert_int_equal(apart->len, 0);
    g_autoptr(GPtrArray) alike = merged_rollup_shifted(2000);
    g_auto(Rows) rows = {0};
    LabelSets sets = {0};
    uint32_t stack = 0;
    for (guint i = 0; i < alike->len; i++) {
        assert_true(rows_decode(&rows, alike->pdata[i]));
        for (uint32_t at = 0; at < rows.count; at++, stack++) {
            const RollupRow row = rollup_row_at(&rows, at, &sets);
            const uint32_t holders = MIN(MIN(stack, 25999 - stack) / 2000 + 1, 4);
            assert_true(row.stack == stack && row.variation == 0);
            assert_true(row.weight == UINT64_C(10) * holders &&
                        row.samples == UINT64_C(2) * holders);
        }
    }
    label_sets_clear(&sets);
    assert_int_equal(stack, 26000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_window_reads_few_chunks),
        cmocka_unit_test(merged_rollups_agree_with_samples),
        cmocka_unit_test(adjacent_windows_add_up),
        cmocka_unit_test(a_later_name_outdates_only_the_merged_rollups_over_its_segment),
        cmocka_unit_test(damage_to_one_of_two_forms_loses_nothing),
        cmocka_unit_test(a_seal_that_does_not_fit_is_ignored),
        cmocka_unit_test(a_segment_starts_only_so_many_merged_rollups),
        cmocka_unit_test(a_merged_rollup_spans_chunks_and_is_written_only_if_it_saves_rows),
    };
    return cmocka_run_group_tests(tests, make_recording, free_recording);
}

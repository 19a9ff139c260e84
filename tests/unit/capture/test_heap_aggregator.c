/* Random allocations go through the aggregator and a store, and are compared with a plain list. */
#include "capture/sink/namer.h"
#include "check.h"

#include <glib/gstdio.h>

#include "capture/heap/blocks.h"
#include "drilltop/model/heap.h"
#include "drilltop/query/save.h"
#include "drilltop/query/tally.h"

#define SLICES 30
#define EVENTS_PER_SLICE 200
#define THREADS 5
#define ROUNDING_BYTES 32
#define SLICE_NS (100 * NS_PER_MS)
#define START_NS (1000 * NS_PER_S)

typedef struct {
    Cohort *cohort;
    uint64_t size_bytes;
    int32_t tid;
    uint32_t born;  /* a slice */
    uint32_t freed; /* a slice, or SLICES */
} Life;

typedef struct {
    Store *store;
    GArray *lives;
    uint64_t peaks[SLICES][THREADS + 1]; /* by thread, then all */
} History;

static bool add_to_store(Chunk *chunk, void *store)
{
    store_add_chunk(store, chunk);
    return true;
}

static TimeRange slices(uint32_t first, uint32_t end)
{
    return (TimeRange){START_NS + first * SLICE_NS, START_NS + end * SLICE_NS};
}

static void play_slice(History *history, HeapAggregator *aggregator, Trace **traces, uint32_t slice,
                       uint64_t *live, GRand *random)
{
    GArray *lives = history->lives;
    memcpy(history->peaks[slice], live, sizeof history->peaks[slice]);
    const double growth = g_rand_double_range(random, 0, 0.5);
    for (uint64_t i = 0; i < EVENTS_PER_SLICE; i++) {
        if (lives->len == 0 || g_rand_double(random) < growth) {
            Life life = {NULL, (uint64_t)g_rand_int_range(random, 0, 3000),
                         g_rand_int_range(random, 0, THREADS), slice, SLICES};
            life.cohort = aggregator_allocate(aggregator, traces[life.tid], life.size_bytes,
                                              START_NS + slice * SLICE_NS + i * 400 * NS_PER_US);
            g_array_append_val(lives, life);
            live[life.tid] += life.size_bytes;
            live[THREADS] += life.size_bytes;
        } else {
            Life *life = &g_array_index(lives, Life, g_rand_int_range(random, 0, (int)lives->len));
            if (life->freed < SLICES)
                continue;
            life->freed = slice;
            aggregator_release(aggregator, life->cohort, life->size_bytes, RELEASE_FREED);
            live[life->tid] -= life->size_bytes;
            live[THREADS] -= life->size_bytes;
        }
        if (live[THREADS] > history->peaks[slice][THREADS])
            memcpy(history->peaks[slice], live, sizeof history->peaks[slice]);
    }
    aggregator_close_slice(aggregator, slices(slice, slice + 1).to_ns);
}

static int play(void **state)
{
    History *history = *state = g_new0(History, 1);
    history->store = store_new(0);
    history->lives = g_array_new(false, false, sizeof(Life));
    const Run run = {"", "", "", "", 1, SLICE_NS, START_NS, 0};
    g_autoptr(Writer) writer = writer_new(&run, 0, add_to_store, history->store);
    Namer *namer = namer_start(symbolizer_new(&(SymbolOptions){0}), writer);
    PreloadFrames *frames = frames_new(writer, namer, FRAMES_ANYWHERE);
    HeapAggregator *aggregator = aggregator_new(frames, START_NS);
    Trace *traces[THREADS];
    for (int32_t tid = 0; tid < THREADS; tid++) {
        traces[tid] = g_rc_box_alloc0(sizeof(Trace) + sizeof(uint32_t));
        traces[tid]->depth = 1;
        traces[tid]->thread = g_rc_box_new0(HeapThread);
        traces[tid]->thread->task = (Task){(uint64_t)tid + 1, 1, tid, 0, "", "", ""};
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    uint64_t live[THREADS + 1] = {0};
    for (uint32_t slice = 0; slice < SLICES; slice++) {
        play_slice(history, aggregator, traces, slice, live, random);
        writer_add_readings(writer, slices(slice, slice + 1), NULL, 0);
        writer_flush(writer);
    }
    for (guint i = 0; i < history->lives->len; i++) {
        const Life *life = &g_array_index(history->lives, Life, i);
        if (life->freed == SLICES)
            aggregator_release(aggregator, life->cohort, life->size_bytes, RELEASE_LEAKED);
    }
    aggregator_close_slice(aggregator, slices(0, SLICES + 1).to_ns);
    for (size_t tid = 0; tid < THREADS; tid++)
        trace_unref(traces[tid]);
    aggregator_free(aggregator);
    frames_free(frames);
    namer_stop(namer, 0);
    writer_finish(writer, slices(0, SLICES + 1).to_ns);
    return 0;
}

static int forget(void **state)
{
    History *history = *state;
    store_free(history->store);
    g_array_unref(history->lives);
    g_free(history);
    return 0;
}

static uint64_t weight_of(Store *store, const char *profile, TimeRange window, int32_t tid)
{
    Query query = {store_find_profile(store, profile), window, FILTER_NONE};
    query.filter.tid = tid;
    g_autoptr(Tally) tally = tally_new(store, &query);
    return tally_totals(tally)->weight;
}

static uint64_t born_between(const History *history, uint32_t first, uint32_t end,
                             uint32_t kept_until, int32_t tid)
{
    uint64_t sum = 0;
    for (guint i = 0; i < history->lives->len; i++) {
        const Life *life = &g_array_index(history->lives, Life, i);
        if (life->tid == tid && life->born >= first && life->born < end &&
            life->freed >= kept_until)
            sum += life->size_bytes;
    }
    return sum;
}

static const uint64_t *highest_peak(const History *history, uint32_t first, uint32_t end)
{
    const uint64_t *highest = history->peaks[first];
    for (uint32_t slice = first; slice < end; slice++)
        if (history->peaks[slice][THREADS] > highest[THREADS])
            highest = history->peaks[slice];
    return highest;
}

static void every_window_is_exact(void **state)
{
    const History *history = *state;
    Store *store = history->store;
    for (uint32_t first = 0; first < SLICES; first++) {
        for (uint32_t end = first + 1; end <= SLICES; end += 4) {
            const TimeRange window = slices(first, end);
            const int32_t tid = (int32_t)(first + end) % THREADS;
            assert_int_equal(weight_of(store, PROFILE_HEAP_ALLOCATED, window, tid),
                             born_between(history, first, end, 0, tid));
            assert_int_equal(weight_of(store, "heap.retained", window, tid),
                             born_between(history, first, end, end, tid));
            assert_int_equal(weight_of(store, "heap.live", window, tid),
                             born_between(history, first, end, SLICES, tid));
            assert_int_equal(weight_of(store, "heap.leaked", window, tid),
                             born_between(history, first, end, SLICES, tid));
            assert_int_equal(weight_of(store, PROFILE_HEAP_PEAK, window, tid),
                             highest_peak(history, first, end)[tid]);
        }
    }
}

static bool is_second_thread(const Task *task, G_GNUC_UNUSED void *user)
{
    return task->tid == 2;
}

static Store *save_and_open(Store *store, TimeRange range, bool one_thread)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "cut", NULL);
    const Subset subset = {is_second_thread, NULL, NULL, ""};
    assert_true(store_save_excerpt(store, &(Excerpt){range, one_thread ? &subset : NULL}, path,
                                   false, NULL));
    Store *cut = store_open(path, NULL);
    g_unlink(path);
    g_rmdir(folder);
    return cut;
}

static TimeRange random_part(GRand *random, TimeRange whole)
{
    const int32_t length_us = (int32_t)(range_length_ns(whole) / NS_PER_US);
    const int32_t from_us = g_rand_int_range(random, 0, length_us);
    const int32_t to_us = g_rand_int_range(random, from_us + 1, length_us + 1);
    return (TimeRange){whole.from_ns + (uint64_t)from_us * NS_PER_US,
                       whole.from_ns + (uint64_t)to_us * NS_PER_US};
}

/* The edges fall inside slices. Sharing out a cohort that spans one rounds by a byte or two. */
static void assert_same_figures(Store *source, Store *cut, bool one_thread)
{
    const Profile *profile;
    for (uint32_t i = 0; (profile = store_profile(source, i)) != NULL; i++) {
        for (int32_t tid = FILTER_ANY; tid < THREADS; tid++) {
            const bool kept = !one_thread || tid == 2 || tid == FILTER_ANY;
            const uint64_t expected =
                kept ? weight_of(source, profile->name, store_span(cut), one_thread ? 2 : tid) : 0;
            const uint64_t found = weight_of(cut, profile->name, TIME_RANGE_ALL, tid);
            assert_in_range(found, expected - MIN(expected, ROUNDING_BYTES),
                            expected + (expected > 0 ? ROUNDING_BYTES : 0));
        }
    }
}

static void a_cut_and_a_cut_of_that_agree_with_their_source(void **state)
{
    const History *history = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (size_t round = 0; round < 20; round++) {
        const bool one_thread = round % 2 == 1;
        g_autoptr(Store) cut =
            save_and_open(history->store, random_part(random, slices(0, SLICES)), one_thread);
        assert_same_figures(history->store, cut, one_thread);
        g_autoptr(Store) again = save_and_open(cut, random_part(random, store_span(cut)), false);
        assert_same_figures(cut, again, false);
    }
}

static void blocks_are_found_from_inside(G_GNUC_UNUSED void **state)
{
    enum {
        COUNT = 20000
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autofree HeapBlock *list = g_new(HeapBlock, COUNT);
    Blocks blocks = {0};
    uint64_t address = 0x55550000;
    for (size_t i = 0; i < COUNT; i++) {
        const int32_t limit = 2 << g_rand_int_range(random, 0, 22);
        list[i] = (HeapBlock){address, (uint64_t)g_rand_int_range(random, 1, limit)};
        blocks_add(&blocks, &list[i]);
        address += list[i].size_bytes / 8 * 8 + 16;
    }
    HeapBlock taken;
    for (size_t i = 0; i < COUNT; i++)
        assert_true(i % 50 == 0 || blocks_take(&blocks, list[i].address, &taken));
    assert_true(blocks.all.capacity < COUNT * 2);
    for (size_t i = 0; i < COUNT; i++) {
        const uint64_t end = list[i].address + list[i].size_bytes;
        const HeapBlock *found = blocks_find_around(&blocks, end - 1);
        assert_int_equal(found != NULL ? found->address : 0, i % 50 == 0 ? list[i].address : 0);
        assert_null(blocks_find_around(&blocks, end));
    }
    blocks_clear(&blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_window_is_exact),
        cmocka_unit_test(a_cut_and_a_cut_of_that_agree_with_their_source),
        cmocka_unit_test(blocks_are_found_from_inside),
    };
    return cmocka_run_group_tests(tests, play, forget);
}

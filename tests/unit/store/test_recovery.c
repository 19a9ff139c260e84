/* Files that are cut, damaged, crafted, foreign or newer. */
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/query/hotspots.h"
#include "drilltop/query/save.h"
#include "drilltop/store/reader.h"
#include "script.h"
#include "store/format/format.h"

#define FLUSHES 5

static const Metric BUSY = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1, 0, 0, 0};

typedef struct {
    Script *script;
    GByteArray *bytes;
} Fixture;

/* Each flush holds one interval and one sample, in a function of its own. */
static int make_recording(void **state)
{
    Script *script = script_new(UINT64_C(1) << 20, 0);
    const Task task = script_task(5, "app");
    for (uint32_t i = 0; i < FLUSHES; i++) {
        g_autofree char *stack = g_strdup_printf("main;f%u+inlined", i);
        script_sample(script, (Sample){script_ns(i * 1000 + 1), 10, 0}, &task, stack);
        writer_add_readings(script->writer, script_range(i * 1000, i * 1000 + 1000),
                            &(Reading){&BUSY, i}, 1);
        writer_flush(script->writer);
    }
    writer_finish(script->writer, script_ns(FLUSHES * 1000));
    g_autofree char *path = script_write_file(script);
    char *contents = NULL;
    gsize size = 0;
    g_file_get_contents(path, &contents, &size, NULL);
    unlink(path);
    *state = g_memdup2(&(Fixture){script, g_byte_array_new_take((uint8_t *)contents, size)},
                       sizeof(Fixture));
    return 0;
}

static int free_recording(void **state)
{
    Fixture *fixture = *state;
    script_free(fixture->script);
    g_byte_array_unref(fixture->bytes);
    g_free(fixture);
    return 0;
}

static Store *open_bytes(const void *bytes, size_t size, GError **error)
{
    const int fd = memfd_create("recording", 0);
    assert_int_equal(write(fd, bytes, size), size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    Store *store = store_open(path, error);
    close(fd);
    return store;
}

static uint64_t count_samples(Store *store)
{
    const Query query = {store_find_profile(store, NULL), TIME_RANGE_ALL, FILTER_NONE};
    g_autoptr(Tally) tally = tally_new(store, &query);
    for (GroupBy group = 0; group < GROUP_LABEL; group++) {
        g_autoptr(Tally) grouped = tally_new_by(store, &query, group);
        g_array_unref(hotspots_list(grouped, group));
    }
    return tally_totals(tally)->samples;
}

/* How many chunks of a kind lie wholly outside the bytes from `from` to `to`. */
static uint64_t count_spared(const Fixture *fixture, ChunkKind kind, size_t from, size_t to)
{
    uint64_t count = 0;
    size_t offset = FILE_HEADER_BYTES;
    for (guint i = 0; i < fixture->script->chunks->len; i++) {
        const Chunk *chunk = g_ptr_array_index(fixture->script->chunks, i);
        const size_t end = offset + chunk_size_bytes(chunk);
        count += chunk_info(chunk)->kind == kind && (end <= from || offset >= to);
        offset = end;
    }
    return count;
}

static void assert_all_but(const Fixture *fixture, Store *store, size_t from, size_t to)
{
    assert_non_null(store);
    assert_int_equal(count_samples(store), count_spared(fixture, CHUNK_SAMPLES, from, to));
    assert_int_equal(store_interval_count(store), count_spared(fixture, CHUNK_METRICS, from, to));
    assert_false(store_complete(store));
    assert_true(store_notice(store, 0)->warning);
}

static void a_cut_at_any_offset_keeps_all_before_it(void **state)
{
    const Fixture *fixture = *state;
    g_autofree char *whole = script_dump(fixture->script->store, TIME_RANGE_ALL);
    for (size_t size = 0; size < fixture->bytes->len; size++) {
        g_autoptr(Store) store = open_bytes(fixture->bytes->data, size, NULL);
        if (size < FILE_HEADER_BYTES) {
            assert_null(store);
            continue;
        }
        assert_all_but(fixture, store, size, SIZE_MAX);
        g_autofree char *dump = script_dump(store, TIME_RANGE_ALL);
        assert_true(g_str_has_prefix(whole, dump));
    }
}

static void a_wrong_byte_at_any_offset_costs_one_chunk(void **state)
{
    const Fixture *fixture = *state;
    uint8_t *bytes = fixture->bytes->data;
    for (size_t at = 0; at < fixture->bytes->len; at++) {
        if (at >= FILE_MAGIC_BYTES && at < FILE_HEADER_BYTES)
            continue;
        bytes[at] ^= 0x10;
        g_autoptr(Store) store = open_bytes(bytes, fixture->bytes->len, NULL);
        bytes[at] ^= 0x10;
        assert_all_but(fixture, store, at, at + 1);
        assert_non_null(store_find_metric(store, BUSY.name));
    }
}

static void missing_bytes_cost_only_their_chunks(void **state)
{
    const Fixture *fixture = *state;
    const guint length = 50;
    for (guint at = FILE_HEADER_BYTES; at + length < fixture->bytes->len; at += 7) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        g_byte_array_append(bytes, fixture->bytes->data, fixture->bytes->len);
        g_byte_array_remove_range(bytes, at, length);
        g_autoptr(Store) store = open_bytes(bytes->data, bytes->len, NULL);
        assert_true(count_samples(store) >= count_spared(fixture, CHUNK_SAMPLES, at, at + length));
    }
}

static void a_lost_dictionary_shows_as_missing_not_as_another_name(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(Store) store = store_new(0);
    uint32_t seen = 0;
    for (guint i = 0; i < fixture->script->chunks->len; i++) {
        Chunk *chunk = g_ptr_array_index(fixture->script->chunks, i);
        if (chunk_info(chunk)->kind != CHUNK_DICTIONARY || ++seen != 2)
            store_add_chunk(store, chunk);
    }
    g_autofree char *dump = script_dump(store, script_range(0, 3000));
    assert_string_equal(dump, "1000 5 0 10 main;f0;inlined;\n1001000 5 0 10 [missing];\n"
                              "2001000 5 0 10 main;f2;inlined;\n");
}

/* Behind valid checksums, so that the decoders themselves meet the garbage. */
static void crafted_payloads_spoil_only_themselves(void **state)
{
    const GPtrArray *chunks = ((const Fixture *)*state)->script->chunks;
    GRand *random = g_rand_new_with_seed(11);
    for (size_t round = 0; round < 1500; round++) {
        const guint victim = (guint)g_rand_int_range(random, 0, (gint32)chunks->len - 1);
        g_autoptr(GByteArray) payload = g_byte_array_new();
        chunk_decode(chunks->pdata[victim], payload);
        for (size_t i = 0; i < 1 + round % 3; i++)
            payload->data[g_rand_int_range(random, 0, (gint32)payload->len)] =
                (uint8_t)g_rand_int(random);
        g_autoptr(Chunk) crafted = chunk_encode(*chunk_info(chunks->pdata[victim]), payload);

        g_autoptr(Store) store = store_new(0);
        for (guint i = 0; i < chunks->len; i++)
            store_add_chunk(store, i == victim ? crafted : chunks->pdata[i]);
        assert_true(store_interval_count(store) >= FLUSHES - 1);
        assert_true(count_samples(store) >= FLUSHES - 1);
        if (round % 10 == 0)
            assert_true(store_save(store, TIME_RANGE_ALL, "/dev/null", false, NULL));
    }
    g_rand_free(random);
}

static void unknown_chunk_kinds_are_skipped(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(Chunk) future = chunk_encode((ChunkInfo){.kind = 99}, fixture->bytes);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, fixture->bytes->data, FILE_HEADER_BYTES);
    g_byte_array_append(bytes, chunk_bytes(future), (guint)chunk_size_bytes(future));
    g_byte_array_append(bytes, fixture->bytes->data + FILE_HEADER_BYTES,
                        fixture->bytes->len - FILE_HEADER_BYTES);
    g_autoptr(Store) store = open_bytes(bytes->data, bytes->len, NULL);
    assert_int_equal(count_samples(store), FLUSHES);
    assert_true(store_complete(store));
}

static void foreign_and_newer_files_are_refused(void **state G_GNUC_UNUSED)
{
    const struct {
        const char *bytes;
        size_t size;
        const char *message;
    } cases[] = {
        {"", 0, "is empty"},
        {"hello", 5, "not a drilltop recording"},
        {"PERFILE2 and so on", 18, "a perf.data file"},
        {"DRILLTOP\x03\0\0\0", 12, "newer drilltop"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(open_bytes(cases[i].bytes, cases[i].size, &error));
        assert_non_null(strstr(error->message, cases[i].message));
    }
    assert_null(store_open("/dev/zero", NULL));
    assert_null(store_open("/", NULL));
}

static void a_pipe_delivers_chunks_before_it_ends(void **state)
{
    const Fixture *fixture = *state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_true(write(ends[1], fixture->bytes->data, fixture->bytes->len - 1) > 0);
    Reader *reader = reader_start(ends[0], "pipe", NULL, NULL);
    g_autoptr(Store) store = store_new(0);
    while (store_interval_count(store) < FLUSHES) {
        g_autoptr(Chunk) chunk = channel_pop_waiting(reader_channel(reader));
        store_add_chunk(store, chunk);
    }
    assert_int_equal(count_samples(store), FLUSHES);
    reader_free(reader);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_at_any_offset_keeps_all_before_it),
        cmocka_unit_test(a_wrong_byte_at_any_offset_costs_one_chunk),
        cmocka_unit_test(missing_bytes_cost_only_their_chunks),
        cmocka_unit_test(a_lost_dictionary_shows_as_missing_not_as_another_name),
        cmocka_unit_test(crafted_payloads_spoil_only_themselves),
        cmocka_unit_test(unknown_chunk_kinds_are_skipped),
        cmocka_unit_test(foreign_and_newer_files_are_refused),
        cmocka_unit_test(a_pipe_delivers_chunks_before_it_ends),
    };
    return cmocka_run_group_tests(tests, make_recording, free_recording);
}

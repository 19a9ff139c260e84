/* The stated limits that tests/cli/test_limits.py cannot reach quickly, at them and just past. */
#include "check.h"
#include "drilltop/base/bytes.h"
#include "script.h"
#include "store/format/code_chunk.h"
#include "store/format/meta.h"
#include "store/format/page_summary.h"
#include "store/history/store_state.h"

#define START 0x1000

static Code *code_of(uint32_t size_bytes)
{
    Code *code = code_new("aa11", 0, START);
    memset(g_byte_array_set_size(code->bytes, size_bytes)->data, 0x90, size_bytes);
    return code;
}

static Code *code_with_cases(uint32_t count)
{
    Code *code = code_of(1);
    memset(g_array_set_size(code->cases, count)->data, 0, count * sizeof(uint32_t));
    return code;
}

static void expect_code_limit(Code *(*make)(uint32_t), uint32_t limit, const char *words)
{
    for (uint32_t size = limit; size <= limit + 1; size++) {
        g_autoptr(Code) code = make(size);
        g_autoptr(Chunk) chunk = code_encode(code);
        g_autoptr(Store) store = store_new(0);
        store_add_chunk(store, chunk);
        g_autoptr(Code) found =
            store_find_code(store, &(Module){.path = "", .build_id = "aa11"}, START);
        const Notice *notice = store_notice(store, 0);
        assert_int_equal(found != NULL, size == limit);
        assert_true(size == limit ? notice == NULL
                                  : notice != NULL && strstr(notice->text, words) != NULL);
    }
}

static void code_past_a_limit_is_left_out_and_the_limit_named(G_GNUC_UNUSED void **state)
{
    expect_code_limit(code_of, 512 << 10, "limit of 512 KiB of code");
    expect_code_limit(code_with_cases, 1 << 20, "limit of 1,048,576 entries");
}

/* One interval at that time, with the value 0 for `count` ids from `first_id`. */
static void add_readings(SeriesSet *set, uint32_t first_id, uint32_t count, uint64_t time_ns)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    bytes_put_sized(payload, (const uint8_t *)"\0\1", 2);
    for (uint32_t i = 0; i < count; i++) {
        bytes_put_varint(payload, i == 0 ? first_id : 0);
        bytes_put_varint(payload, 1);
    }
    g_autoptr(Chunk) chunk =
        chunk_encode((ChunkInfo){.kind = CHUNK_METRICS, .range = {time_ns, time_ns + 1}}, payload);
    assert_true(pages_add_chunk(set->pages, chunk));
}

static void metrics_past_the_limit_cost_the_others_nothing(G_GNUC_UNUSED void **state)
{
    const uint32_t limit = 1 << 20;
    g_autoptr(Store) store = store_new(0);
    SeriesSet *set = store->series;
    char name[16];
    for (uint32_t id = 0; id <= limit; id++) {
        assert_false(set->overflowed);
        g_snprintf(name, sizeof name, "m%u", id);
        series_describe(set, id, &(Metric){name, "", ""});
    }
    assert_true(set->overflowed);
    /* A later run of a folder gives a known metric a new id. */
    series_describe(set, limit + 1, &(Metric){"m0", "", ""});
    add_readings(set, limit, 2, 1);
    double values[2];
    store_values(store, "m0", 0, 1, &values[0]);
    store_values(store, name, 0, 1, &values[1]);
    assert_true(values[0] == 0 && isnan(values[1]));
}

static void expect_hundred(const Store *store, const char *last)
{
    assert_string_equal(store_notice(store, 0)->text, "1");
    assert_non_null(strstr(store_notice(store, 99)->text, last));
    assert_null(store_notice(store, 100));
}

static void writer_and_reader_keep_the_first_hundred_notices(G_GNUC_UNUSED void **state)
{
    g_autoptr(Script) script = script_new(0, 0);
    json_t *notices = json_array();
    for (uint32_t number = 1; number <= 101; number++) {
        g_autofree char *text = g_strdup_printf("%u", number);
        writer_add_notice(script->writer, &(Notice){text});
        json_array_append_new(notices, meta_encode_notice(&(Notice){text}));
    }
    writer_flush(script->writer);
    assert_false(writer_notice(script->writer, 100, &(Notice){0}));
    expect_hundred(script->store, "too many notices");

    g_autoptr(json_t) meta = json_pack("{so}", "notices", notices);
    g_autoptr(Chunk) chunk = meta_encode_chunk(meta, 0);
    g_autoptr(Store) store = store_new(0);
    store_add_chunk(store, chunk);
    expect_hundred(store, "100");
}

static uint32_t own_key(uint32_t id, void *calls)
{
    ++*(uint64_t *)calls;
    return id;
}

/* Each takes 2.5 MiB once it is decoded, so thirteen fill the 32 MiB. */
static void summaries_past_the_cache_are_searched_in_place(G_GNUC_UNUSED void **state)
{
    GByteArray *entries = g_byte_array_new();
    for (uint32_t id = 0; id < MAX_METRICS; id++) {
        const uint64_t fields[] = {0, zigzag_encode(id == 0), zigzag_encode(id), 0};
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            bytes_put_varint(entries, fields[i]);
    }
    g_autoptr(GBytes) summary = g_byte_array_free_to_bytes(entries);
    g_autoptr(ChunkFile) file = chunk_file_new(-1);
    uint64_t calls = 0;
    PageSet *set = pages_new(own_key, &calls);
    for (uint32_t page = 0; page < 14; page++) {
        pages_add_listed(set, &(IndexPage){{file}, {page, page + 1}, 1, .summary = summary});
        assert_true(pages_stats(set, page, 7).max == 7);
        calls = 0;
        assert_true(pages_stats(set, page, 900).max == 900);
        assert_int_equal(calls, page < 13 ? 0 : MAX_METRICS);
    }
    pages_free(set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_past_a_limit_is_left_out_and_the_limit_named),
        cmocka_unit_test(metrics_past_the_limit_cost_the_others_nothing),
        cmocka_unit_test(writer_and_reader_keep_the_first_hundred_notices),
        cmocka_unit_test(summaries_past_the_cache_are_searched_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <math.h>

#include "check.h"
#include "drilltop/base/bytes.h"
#include "drilltop/base/clock.h"
#include "drilltop/base/cursor.h"
#include "drilltop/base/error.h"
#include "drilltop/base/idmap.h"
#include "drilltop/base/ini.h"
#include "drilltop/base/search.h"
#include "drilltop/base/suggest.h"
#include "drilltop/base/text.h"
#include "drilltop/base/units.h"

static void assert_owned_text(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    g_free(actual);
}

static void integers_survive_encoding(void **state G_GNUC_UNUSED)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    for (uint32_t shift = 0; shift < 64; shift++) {
        bytes_put_varint(out, UINT64_MAX >> shift);
        bytes_put_varint(out, zigzag_encode(0 - (UINT64_C(1) << shift)));
    }
    bytes_put_uint(out, 0x0102, 2);
    assert_memory_equal(out->data + out->len - 2, "\x02\x01", 2);

    Cursor cursor = cursor_over(out->data, out->len);
    for (uint32_t shift = 0; shift < 64; shift++) {
        assert_int_equal(cursor_varint(&cursor), UINT64_MAX >> shift);
        assert_int_equal(zigzag_decode(cursor_varint(&cursor)), 0 - (UINT64_C(1) << shift));
    }
    assert_false(cursor.failed);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_true(cursor.failed);
}

static void a_cursor_refuses_what_does_not_end(void **state G_GNUC_UNUSED)
{
    Cursor text = cursor_over("abc", 3);
    assert_string_equal(cursor_string(&text), "");
    assert_true(text.failed);
    Cursor number = cursor_over("\xff\xff", 2);
    assert_int_equal(cursor_varint(&number), 0);
    assert_true(number.failed);
    Cursor whole = cursor_over("abc", 3);
    assert_true(cursor_slice(&whole, UINT64_MAX).failed);
}

static void an_idmap_keeps_first_ids_as_it_grows(void **state G_GNUC_UNUSED)
{
    g_auto(IdMap) map = {0};
    assert_int_equal(idmap_find(&map, 0, 0), 0);
    for (uint32_t i = 0; i < 20000; i++)
        assert_int_equal(idmap_intern(&map, (uint64_t)(i / 7) << 40, i % 7, i + 1), i + 1);
    for (uint32_t i = 0; i < 20000; i++)
        assert_int_equal(idmap_intern(&map, (uint64_t)(i / 7) << 40, i % 7, 99), i + 1);
    assert_int_equal(idmap_find(&map, 0, 7), 0);
}

static void hostile_names_become_text(void **state G_GNUC_UNUSED)
{
    assert_owned_text(text_safe("a) R 1\n(b", false), "a) R 1\\n(b");
    assert_owned_text(text_safe("\x1b[31mX", false), "\\x1b[31mX");
    assert_owned_text(text_safe("\xff\xe6\x97", false), "\\xff\\xe6\\x97");
    assert_owned_text(text_safe("\xc2\x9b\xe2\x80\x8b", false), "\\u009b\\u200b");
    assert_owned_text(text_safe("日本", false), "日本");
    assert_owned_text(text_safe("日本", true), "\\u65e5\\u672c");
}

static void text_is_cut_by_columns(void **state G_GNUC_UNUSED)
{
    assert_int_equal(text_width("日本e\xcc\x81"), 5);
    assert_owned_text(text_cut("日本語", 6, "…"), "日本語");
    assert_owned_text(text_cut("日本語", 4, "…"), "日…");
    assert_owned_text(text_cut("abcdef", 2, "..."), "ab");
    assert_owned_text(text_cut("abcdef", 0, "…"), "");
}

static void globs_take_whole_characters(void **state G_GNUC_UNUSED)
{
    assert_true(text_matches_glob("поток1", "п?т[а-я]к[0-9]"));
    assert_false(text_matches_glob("потОк1", "п?т[а-я]к[0-9]"));
    assert_true(text_matches_glob("потОк1", "*[!а-я]к?"));
    assert_false(text_matches_glob("я", "??"));
    assert_false(text_matches_glob("日本", "日語"));
    assert_true(text_matches_glob("обрабо\xd1", "обр?бо*"));
    assert_true(text_matches_glob_folded("cgroup.Οδός.cpu", "*.ΟΔΟΣ.*"));
}

static void values_read_well(void **state G_GNUC_UNUSED)
{
    assert_string_equal(unit_format(UNIT_PERCENT, 97, false).text, "97%");
    assert_string_equal(unit_format(UNIT_PER_SECOND, 410400, false).text, "410k/s");
    assert_string_equal(unit_format(UNIT_COUNT, 999.7, false).text, "1.00k");
    assert_string_equal(unit_format(UNIT_BYTES, 1468006, false).text, "1.40 MiB");
    assert_string_equal(unit_format(UNIT_NANOSECONDS, 12500, true).text, "12.5 us");
    assert_string_equal(unit_format(UNIT_MILLISECONDS, 0.25, false).text, "250 µs");
    assert_string_equal(unit_format(UNIT_CELSIUS, -5.5, false).text, "-5.50°C");
    assert_string_equal(unit_format(UNIT_RPM, NAN, false).text, "-");
    assert_string_equal(unit_format_exact(1204).text, "1,204");
    assert_string_equal(unit_format_exact(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void typed_amounts_parse_or_are_refused(void **state G_GNUC_UNUSED)
{
    const struct {
        const char *text;
        uint64_t ms;
    } good[] = {{"90", 90000},     {" 1.5S ", 1500},       {"250ms", 250},    {".5", 500},
                {"5 Min", 300000}, {"1h 30m", 5400000},    {"2m30s", 150000}, {"1,5s", 1500},
                {"0,25", 250},     {"2 weeks", 1209600000}};
    uint64_t value = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(unit_parse_duration(good[i].text, &value, NULL));
        assert_int_equal(value, good[i].ms * NS_PER_MS);
    }
    const char *const bad[] = {"",      "s",    "-1",    "1,500ms", "1,",      "1,2,3",
                               "1.2.3", "1h30", "1 000", "nan",     "9999999d"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(unit_parse_duration(bad[i], &value, NULL));
    assert_true(unit_parse_size("1.5 GiB", &value, NULL));
    assert_int_equal(value, 3 << 29);
    assert_true(unit_parse_size("64Mi", &value, NULL) && value == 64 << 20);
    assert_true(unit_parse_size("2 Gigabytes", &value, NULL) && value == 2U << 30);
    assert_true(unit_parse_rate("1.5 kHz", &value, NULL) && value == 1500);
    assert_false(unit_parse_rate("1,000", &value, NULL));
    assert_false(unit_parse_size("64 parsecs", &value, NULL));
}

static bool collect(const char *section, const char *key, const char *value, void *user,
                    GError **error)
{
    g_string_append_printf(user, "<%s|%s|%s>", section, key, value);
    return strcmp(key, "bad") != 0 || error_set(error, ERROR_FAILED, "refused");
}

static void ini_files_are_read_as_people_type_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) seen = g_string_new(NULL);
    assert_true(ini_read_text("f",
                              "\xef\xbb\xbf"
                              "top\u00a0=1 #fast\r\n\r\n; note\r\n  [ Colors ] # note\r\n"
                              "\tChart_Line =  #ff0000 on #000000 ; red\rpath = \"a ; b\" # c\n"
                              "empty =",
                              collect, seen, NULL));
    assert_string_equal(seen->str, "<|top|1><colors|chart-line|#ff0000 on #000000>"
                                   "<colors|path|a ; b><colors|empty|>");
}

static void ini_errors_name_the_file_and_line(void **state G_GNUC_UNUSED)
{
    const char *const texts[] = {"a=1\r\n\r\nbad=1", "[s]\n\nno equals", "\n\n[open", "\n\na=\xe9",
                                 "\n\n=1"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GString) seen = g_string_new(NULL);
        g_autoptr(GError) error = NULL;
        assert_false(ini_read_text("my.ini", texts[i], collect, seen, &error));
        assert_true(g_str_has_prefix(error->message, "my.ini:3: "));
    }
    assert_false(ini_read_file("/dev/zero", collect, NULL, NULL));
}

static void a_search_finds_each_boundary(void **state G_GNUC_UNUSED)
{
    for (uint32_t high = 2; high < 9; high++)
        for (uint32_t boundary = 0; boundary < 10; boundary++)
            assert_int_equal(SEARCH_FIRST(i, 2, high, i >= boundary), CLAMP(boundary, 2, high));
}

static void absurd_file_dates_keep_their_order(void **state G_GNUC_UNUSED)
{
    assert_int_equal(clock_timespec_ns((struct timespec){2, 5}), 2000000005);
    assert_true(clock_timespec_ns((struct timespec){INT64_C(10000000000), 0}) > clock_wall_ns());
    assert_true(clock_timespec_ns((struct timespec){INT64_MIN, 0}) < 0);
}

static void near_names_are_suggested(void **state G_GNUC_UNUSED)
{
    const char *const known[] = {"cycles", "ref-cycles", "cycles", "instructions", NULL};
    assert_owned_text(suggest_names("CYLCES", known), "; did you mean cycles?");
    assert_owned_text(suggest_names("cycle", known), "; did you mean cycles or ref-cycles?");
    assert_owned_text(suggest_names("banana", known), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_survive_encoding),
        cmocka_unit_test(a_cursor_refuses_what_does_not_end),
        cmocka_unit_test(an_idmap_keeps_first_ids_as_it_grows),
        cmocka_unit_test(hostile_names_become_text),
        cmocka_unit_test(text_is_cut_by_columns),
        cmocka_unit_test(globs_take_whole_characters),
        cmocka_unit_test(values_read_well),
        cmocka_unit_test(typed_amounts_parse_or_are_refused),
        cmocka_unit_test(ini_files_are_read_as_people_type_them),
        cmocka_unit_test(ini_errors_name_the_file_and_line),
        cmocka_unit_test(a_search_finds_each_boundary),
        cmocka_unit_test(absurd_file_dates_keep_their_order),
        cmocka_unit_test(near_names_are_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

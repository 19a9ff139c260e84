#include "check.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drilltop/base/bytes.h"
#include "symbol/jit/jit_log.h"
#include "symbol/tables/plain_name.h"

static void append(JitLog *log, int fd, const void *bytes, size_t size_bytes)
{
    assert_int_equal(write(fd, bytes, size_bytes), size_bytes);
    jit_log_read(log, fd);
}

static void append_text(JitLog *log, int fd, const char *text)
{
    append(log, fd, text, strlen(text));
}

static const char *name_at(const JitLog *log, uint64_t address)
{
    Symbol symbol;
    return code_map_find(log->code, address, &symbol) ? symbol.name : "";
}

static void a_perf_map_is_followed_as_it_grows(G_GNUC_UNUSED void **state)
{
    g_autoptr(JitLog) log = jit_log_new(JIT_PERF_MAP);
    const int fd = memfd_create("map", 0);
    append_text(log, fd,
                "1000 20 JS:*hot a b.js:1\n\nnonsense\n0x2000 0x10 void A.b()\r\n3000 10 ha");
    assert_string_equal(name_at(log, 0x101f), "JS:*hot a b.js:1");
    assert_string_equal(name_at(log, 0x1020), "");
    assert_string_equal(name_at(log, 0x2000), "void A.b()");
    assert_string_equal(name_at(log, 0x3000), "");
    append_text(log, fd, "lf\n1010 40 reused\n");
    assert_string_equal(name_at(log, 0x3000), "half");
    assert_string_equal(name_at(log, 0x1010), "reused");
    assert_string_equal(name_at(log, 0x1000), "");

    g_autofree char *endless = g_strnfill(100000, 'x');
    append_text(log, fd, endless);
    append_text(log, fd, "\n4000 10 after\n");
    assert_string_equal(name_at(log, 0x4000), "after");
    close(fd);
}

static void a_long_name_is_cut_and_its_tail_names_nothing(G_GNUC_UNUSED void **state)
{
    static const int lengths[] = {PLAIN_NAME_MAX_BYTES, PLAIN_NAME_MAX_BYTES + 1, 100000};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        g_autoptr(JitLog) log = jit_log_new(JIT_PERF_MAP);
        const int fd = memfd_create("map", 0);
        g_autofree char *line = g_strdup_printf("1000 10 f%*s\n", lengths[i] - 1, "2000 10 tail");
        append_text(log, fd, line);
        assert_in_range(strlen(name_at(log, 0x1000)), 1, PLAIN_NAME_MAX_BYTES);
        assert_int_equal(g_str_has_suffix(name_at(log, 0x1000), "tail"), i == 0);
        assert_string_equal(name_at(log, 0x2000), "");
        close(fd);
    }
}

static void a_full_map_forgets_its_oldest_unsampled_code(G_GNUC_UNUSED void **state)
{
    g_autoptr(CodeMap) map = code_map_new();
    g_autofree char *name = g_strnfill(PLAIN_NAME_MAX_BYTES, 'x');
    code_map_add(map, 1, 1, "sampled");
    code_map_watch(map, 1);
    assert_false(map->overflowed);
    const uint64_t last = (128 << 20) / PLAIN_NAME_MAX_BYTES;
    for (uint64_t address = 2; address <= last; address++)
        code_map_add(map, address, 1, name);
    Symbol symbol;
    assert_true(map->overflowed);
    assert_true(map->size_bytes <= 128 << 20);
    assert_true(code_map_find(map, 1, &symbol));
    assert_false(code_map_find(map, 2, &symbol));
    assert_true(code_map_find(map, last, &symbol));
}

static void a_rewritten_perf_map_is_read_afresh(G_GNUC_UNUSED void **state)
{
    g_autoptr(JitLog) log = jit_log_new(JIT_PERF_MAP);
    const int fd = memfd_create("map", 0);
    append_text(log, fd, "1000 20 old\n");
    lseek(fd, 0, SEEK_SET);
    append_text(log, fd, "2000 20 new\n3000 20 newer\n");
    assert_string_equal(name_at(log, 0x1000), "");
    assert_string_equal(name_at(log, 0x2000), "new");
    close(fd);
}

/* The time, pid and tid are left zero. `name` is NULL in a record of moved code. */
static void put_record(GByteArray *out, const uint64_t *words, size_t count, const char *name)
{
    const size_t rest_bytes = name != NULL ? strlen(name) + 1 + words[2] : 0;
    bytes_put_uint(out, name != NULL ? 0 : 1, 4);
    bytes_put_uint(out, 24 + 8 * count + rest_bytes, 4);
    bytes_put_uint(out, 0, 8);
    bytes_put_uint(out, 0, 8);
    for (size_t i = 0; i < count; i++)
        bytes_put_uint(out, words[i], 8);
    for (size_t i = 0; i < rest_bytes; i++)
        bytes_put_uint(out, i < strlen(name) ? (uint8_t)name[i] : 0, 1);
}

static void a_jitdump_reads_the_same_however_it_arrives(G_GNUC_UNUSED void **state)
{
    g_autoptr(GByteArray) dump = g_byte_array_new();
    const uint32_t header[10] = {0x4A695444, 1, sizeof header};
    g_byte_array_append(dump, (const uint8_t *)header, sizeof header);
    put_record(dump, (const uint64_t[]){0x1000, 0x1000, 0x20, 1}, 4, "small");
    put_record(dump, (const uint64_t[]){0x100000, 0x100000, 0x18000, 2}, 4, "large");
    put_record(dump, (const uint64_t[]){0x2000, 0x1000, 0x2000, 0x20, 1}, 5, NULL);

    for (size_t step = 37; step < 4 * dump->len; step *= 4) {
        g_autoptr(JitLog) log = jit_log_new(JIT_DUMP);
        const int fd = memfd_create("dump", 0);
        for (size_t at = 0; at < dump->len; at += step)
            append(log, fd, dump->data + at, MIN(step, dump->len - at));
        assert_string_equal(name_at(log, 0x1000), "");
        assert_string_equal(name_at(log, 0x2010), "small");
        assert_string_equal(name_at(log, 0x117fff), "large");
        close(fd);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_perf_map_is_followed_as_it_grows),
        cmocka_unit_test(a_long_name_is_cut_and_its_tail_names_nothing),
        cmocka_unit_test(a_full_map_forgets_its_oldest_unsampled_code),
        cmocka_unit_test(a_rewritten_perf_map_is_read_afresh),
        cmocka_unit_test(a_jitdump_reads_the_same_however_it_arrives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

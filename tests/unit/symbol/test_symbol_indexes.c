#include "check.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbol/dwarf/range_index.h"
#include "symbol/jit/code_map.h"

static SymbolTable *table_of(const Symbol *symbols, size_t count)
{
    SymbolTable *table = symbol_table_new();
    for (size_t i = 0; i < count; i++)
        symbol_table_add(table, &symbols[i]);
    symbol_table_finish(table);
    return table;
}

static const char *name_at(const SymbolTable *table, uint64_t address)
{
    Symbol symbol;
    return symbol_table_find(table, address, &symbol) ? symbol.name : "";
}

static void a_gap_is_never_the_symbol_before_it(G_GNUC_UNUSED void **state)
{
    const Symbol symbols[] = {{.name = "second", .start = 0x200, .size_bytes = 0x10},
                              {.name = "first", .start = 0x100, .size_bytes = 0x20}};
    g_autoptr(SymbolTable) table = table_of(symbols, G_N_ELEMENTS(symbols));
    assert_string_equal(name_at(table, 0xff), "");
    assert_string_equal(name_at(table, 0x100), "first");
    assert_string_equal(name_at(table, 0x11f), "first");
    assert_string_equal(name_at(table, 0x120), "");
    assert_string_equal(name_at(table, 0x20f), "second");
    assert_string_equal(name_at(table, UINT64_MAX), "");
}

static void the_public_alias_wins(G_GNUC_UNUSED void **state)
{
    const Symbol symbols[] = {
        {"__libc_free", 0x100, 8, false, false},
        {"cfree@GLIBC_2.2.5", 0x100, 8, false, false},
        {"free@@GLIBC_2.2.5", 0x100, 8, false, false},
        {"f", 0x100, 8, false, true},
        {"x", 0x100, 8, true, false},
        {"time", 0x200, 8, false, false},
        {"__vdso_time", 0x200, 8, false, false},
    };
    g_autoptr(SymbolTable) table = table_of(symbols, G_N_ELEMENTS(symbols));
    assert_string_equal(name_at(table, 0x100), "free@@GLIBC_2.2.5");
    assert_string_equal(name_at(table, 0x200), "__vdso_time");
}

static void labels_and_entry_points_do_not_end_a_function(G_GNUC_UNUSED void **state)
{
    const Symbol symbols[] = {
        {"outer", 0x100, 0x100, false, false}, {"label", 0x110, 0x1000, true, false},
        {"entry", 0x120, 0x10, false, false},  {"bare", 0x200, 0x1000, true, false},
        {NULL, 0x280, 0, true, false},
    };
    g_autoptr(SymbolTable) table = table_of(symbols, G_N_ELEMENTS(symbols));
    assert_string_equal(name_at(table, 0x118), "outer");
    assert_string_equal(name_at(table, 0x128), "entry");
    assert_string_equal(name_at(table, 0x130), "outer");
    assert_string_equal(name_at(table, 0x27f), "bare");
    assert_string_equal(name_at(table, 0x280), "");
}

static void names_left_in_a_file_are_not_trusted_once_it_changes(G_GNUC_UNUSED void **state)
{
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT}};
    const char names[] = "\0__open\0open\0close";
    const int fd = memfd_create("strings", 0);
    assert_int_equal(write(fd, &header, sizeof header), sizeof header);
    assert_int_equal(write(fd, names, sizeof names), sizeof names);
    futimens(fd, (const struct timespec[]){{1, 0}, {1, 0}});
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(Image) image = image_new_from_path(path, NULL);
    g_autoptr(SymbolTable) table = symbol_table_new();
    assert_true(symbol_table_use_strings(table, image, sizeof header));
    symbol_table_add_unread(table, &(Symbol){.start = 0x100, .size_bytes = 8}, 1);
    symbol_table_add_unread(table, &(Symbol){.start = 0x100, .size_bytes = 8}, 8);
    symbol_table_add_unread(table, &(Symbol){.start = 0x200, .size_bytes = 8}, 13);
    symbol_table_finish(table);
    assert_string_equal(name_at(table, 0x100), "open");
    assert_int_equal(pwrite(fd, "shut\0other", 10, sizeof header + 8), 10);
    assert_string_equal(name_at(table, 0x100), "open");
    assert_string_equal(name_at(table, 0x200), "");
    close(fd);
}

static void a_range_index_agrees_with_a_scan(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GArray) index = range_index_new();
    for (uint32_t i = 0; i < 300; i++) {
        const uint64_t start = g_rand_int(random) % 4000;
        range_index_add(index, start, start + g_rand_int(random) % 60, i);
    }
    range_index_finish(index);
    for (uint64_t point = 0; point < 4100; point++) {
        const IndexedRange *found = range_index_find(index, point);
        for (uint32_t i = index->len; i-- > 0;) {
            const IndexedRange *range = &g_array_index(index, IndexedRange, i);
            if (range->start <= point && point < range->end) {
                assert_ptr_equal(found, range);
                found = range_index_outer(index, range, point);
            }
        }
        assert_null(found);
    }
}

static void new_code_removes_all_that_it_overlaps(G_GNUC_UNUSED void **state)
{
    g_autoptr(CodeMap) map = code_map_new();
    code_map_add(map, 0x100, 0x100, "a");
    code_map_add(map, 0x200, 0x100, "b");
    code_map_add(map, 0x300, 0x100, "c");
    code_map_add(map, 0x180, 0x100, "new");
    code_map_add(map, UINT64_MAX - 1, 0x400, "wraps");
    Symbol symbol;
    assert_false(code_map_find(map, 0x100, &symbol));
    assert_false(code_map_find(map, 0x280, &symbol));
    assert_true(code_map_find(map, 0x27f, &symbol));
    assert_string_equal(symbol.name, "new");
    assert_true(code_map_find(map, 0x300, &symbol));
    assert_string_equal(symbol.name, "c");
    code_map_clear(map);
    assert_int_equal(map->size_bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gap_is_never_the_symbol_before_it),
        cmocka_unit_test(the_public_alias_wins),
        cmocka_unit_test(labels_and_entry_points_do_not_end_a_function),
        cmocka_unit_test(names_left_in_a_file_are_not_trusted_once_it_changes),
        cmocka_unit_test(a_range_index_agrees_with_a_scan),
        cmocka_unit_test(new_code_removes_all_that_it_overlaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

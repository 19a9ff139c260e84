#include "check.h"
#include "drilltop/base/clock.h"
#include "drilltop/symbol/symbolizer.h"
#include "image/spaces/cache.h"
#include "query/profile/advice.h"
#include "scratch.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Above the kernel's highest, so these processes have always gone already. */
#define GONE 5000000
#define PAGE UINT64_C(4096)
#define BASE UINT64_C(0x100000)

static ImageAddress locate(Spaces *spaces, int32_t pid, uint64_t address)
{
    return space_locate(spaces_find(spaces, pid), address);
}

static const Module *module_at(Spaces *spaces, int32_t pid, uint64_t address)
{
    return image_module(locate(spaces, pid, address).image);
}

static MapEvent event_for(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (MapEvent){
        .time_ns = clock_now_ns(),
        .start = BASE,
        .size_bytes = PAGE,
        .path = path,
        .device_major = major(status.st_dev),
        .device_minor = minor(status.st_dev),
        .inode = status.st_ino,
    };
}

static char *build_id_of(const char *path)
{
    g_autoptr(Image) image = image_new_from_path(path, NULL);
    return g_strdup(image_module(image)->build_id);
}

static int open_descriptors(void)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    int count = 0;
    while (g_dir_read_name(folder) != NULL)
        count++;
    return count;
}

static int note_program_bias(struct dl_phdr_info *info, G_GNUC_UNUSED size_t size, void *bias)
{
    *(uint64_t *)bias = info->dlpi_addr;
    return 1;
}

static void test_own_addresses_agree_with_the_loader(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    uint64_t bias;
    dl_iterate_phdr(note_program_bias, &bias);
    const ImageAddress place = locate(spaces, getpid(), (uintptr_t)locate);
    assert_string_equal(module_name(image_module(place.image)), "test_spaces");
    assert_int_equal(place.address, (uintptr_t)locate - bias);
    const ImageAddress vdso = locate(spaces, getpid(), getauxval(AT_SYSINFO_EHDR) + 16);
    assert_int_equal(image_module(vdso.image)->kind, MODULE_VDSO);
    assert_true(image_is_elf(vdso.image));
    assert_int_equal(vdso.address, 16);
    assert_int_equal(module_at(spaces, getpid(), 16)->kind, MODULE_UNKNOWN);
}

static void test_overlaps_agree_with_a_table_of_pages(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t offsets[64] = {0};
    for (uint64_t round = 1; round < 500; round++) {
        const int first = g_rand_int_range(random, 0, 56);
        const int count = g_rand_int_range(random, 1, 9);
        const MapEvent event = {
            .start = BASE + (uint64_t)first * PAGE,
            .size_bytes = (uint64_t)count * PAGE,
            .file_offset = round << 20,
            .path = "/no/such/file",
        };
        spaces_map(spaces, GONE, &event);
        for (int i = 0; i < count; i++)
            offsets[first + i] = event.file_offset + (uint64_t)i * PAGE;
        for (uint64_t page = 0; page < G_N_ELEMENTS(offsets); page++) {
            const uint64_t address = BASE + page * PAGE;
            assert_int_equal(locate(spaces, GONE, address).address,
                             offsets[page] != 0 ? offsets[page] : address);
        }
    }
}

/* Enough of them that room is made at the front, which a fork has to leave out. */
static void test_mappings_from_the_top_down(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    spaces_exec(spaces, GONE);
    const uint64_t count = 1000;
    spaces_map(spaces, GONE,
               &(MapEvent){.start = 0, .size_bytes = BASE + 2 * count * PAGE, .path = "[all]"});
    for (uint64_t i = count; i-- > 0;)
        spaces_map(spaces, GONE,
                   &(MapEvent){.start = BASE + 2 * i * PAGE, .size_bytes = PAGE, .path = "[one]"});
    spaces_map(spaces, GONE, &(MapEvent){.start = BASE, .size_bytes = 3 * PAGE, .path = "[three]"});
    spaces_fork(spaces, GONE + 1, GONE);
    for (int32_t pid = GONE; pid <= GONE + 1; pid++) {
        assert_int_equal(locate(spaces, pid, 0).mapping.end, BASE);
        assert_int_equal(locate(spaces, pid, BASE).mapping.end, BASE + 3 * PAGE);
        for (uint64_t start = BASE + 3 * PAGE; start < BASE + 2 * count * PAGE; start += PAGE) {
            assert_int_equal(locate(spaces, pid, start + 1).mapping.start, start);
            assert_int_equal(locate(spaces, pid, start + 1).mapping.end, start + PAGE);
        }
    }
}

static void test_fork_exec_and_exit(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    const MapEvent file = event_for("/bin/true");
    const MapEvent jit = {.start = 2 * BASE, .size_bytes = PAGE, .path = "//anon"};
    spaces_map(spaces, GONE, &file);
    spaces_map(spaces, GONE, &jit);
    spaces_fork(spaces, GONE + 1, GONE);
    assert_ptr_equal(module_at(spaces, GONE + 1, BASE), module_at(spaces, GONE, BASE));
    assert_int_equal(module_at(spaces, GONE + 1, 2 * BASE)->kind, MODULE_JIT);
    assert_ptr_not_equal(module_at(spaces, GONE + 1, 2 * BASE), module_at(spaces, GONE, 2 * BASE));

    const ImageAddress generated = locate(spaces, GONE, 2 * BASE);
    image_renew(generated.image);
    assert_int_not_equal(module_at(spaces, GONE, 2 * BASE)->serial,
                         image_module(generated.image)->serial);

    spaces_exec(spaces, GONE + 1);
    assert_int_equal(module_at(spaces, GONE + 1, BASE)->kind, MODULE_UNKNOWN);
    spaces_exit(spaces, GONE);
    spaces_tidy(spaces);
    g_autoptr(Image) image = image_ref(locate(spaces, GONE, BASE).image);
    assert_true(image_is_elf(image));

    for (int round = 0; round < 200; round++)
        spaces_tidy(spaces);
    assert_int_equal(module_at(spaces, GONE, BASE)->kind, MODULE_UNKNOWN);
    assert_true(image_is_retired(image));
}

static void test_replaced_jit_code_is_not_blamed_on_a_missing_map(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&(SymbolOptions){0});
    spaces_map(spaces, GONE, &(MapEvent){.start = BASE, .size_bytes = PAGE, .path = "//anon"});
    image_mark_reused(locate(spaces, GONE, BASE).image, BASE);

    Naming naming;
    Image *replaced = locate(spaces, GONE, BASE).image;
    assert_int_equal(symbolizer_name(symbolizer, replaced, BASE, DETAIL_FUNCTION, &naming),
                     LOOKUP_NONE);
    g_autofree char *advice =
        advice_for_missing_name(&(Frame){.module = image_module(replaced), .naming = naming});
    assert_non_null(strstr(advice, "replaced"));

    Image *other = locate(spaces, GONE, BASE + 1).image;
    assert_int_equal(symbolizer_name(symbolizer, other, BASE + 1, DETAIL_FUNCTION, &naming),
                     LOOKUP_RETRY);
    assert_int_equal(naming.state, NAME_NO_JIT_MAP);
}

static void test_lost_records_are_made_up_from_proc(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    spaces_load(spaces, getpid());
    void *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(module_at(spaces, getpid(), (uintptr_t)code)->kind, MODULE_UNKNOWN);
    spaces_lost(spaces);
    assert_int_equal(module_at(spaces, getpid(), (uintptr_t)code)->kind, MODULE_JIT);
    munmap(code, PAGE);
}

static void test_a_replaced_file_is_never_taken_for_the_old_one(void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    g_autofree char *path = scratch_copy(state, "program", "/bin/true");
    g_autofree char *other = scratch_copy(state, "other", "/bin/sleep");
    const MapEvent event = event_for(path);
    spaces_map(spaces, GONE, &event);
    assert_int_equal(rename(other, path), 0);
    assert_false(image_is_elf(locate(spaces, GONE, BASE).image));
    assert_string_equal(module_at(spaces, GONE, BASE)->path, path);
}

static void test_a_file_rewritten_in_place_is_a_new_image(void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    g_autofree char *path = scratch_copy(state, "program", "/bin/true");
    g_autofree char *old_id = build_id_of(path);
    MapEvent event = event_for(path);
    spaces_map(spaces, GONE, &event);
    spaces_map(spaces, GONE + 1, &event);
    assert_string_equal(module_at(spaces, GONE, BASE)->build_id, old_id);

    g_usleep(30000); /* file times move in ticks */
    g_free(scratch_copy(state, "program", "/bin/sleep"));
    g_autofree char *new_id = build_id_of(path);
    assert_false(image_is_elf(locate(spaces, GONE + 1, BASE).image));
    event = event_for(path);
    spaces_map(spaces, GONE + 2, &event);
    assert_string_equal(module_at(spaces, GONE + 2, BASE)->build_id, new_id);
    assert_false(image_is_elf(locate(spaces, GONE + 1, BASE).image));

    /* The first mapping's record is handled last, with the new file in the cache by then. */
    event.time_ns -= 20 * NS_PER_MS;
    spaces_map(spaces, GONE + 3, &event);
    assert_false(image_is_elf(locate(spaces, GONE + 3, BASE).image));
}

static void test_a_build_id_identifies_a_file(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    g_autofree char *hex = build_id_of("/bin/true");
    uint8_t id[20];
    for (size_t i = 0; i < sizeof id; i++)
        id[i] =
            (uint8_t)(g_ascii_xdigit_value(hex[2 * i]) * 16 + g_ascii_xdigit_value(hex[2 * i + 1]));
    MapEvent event = {.start = BASE,
                      .size_bytes = PAGE,
                      .path = "/bin/true",
                      .build_id = id,
                      .build_id_bytes = sizeof id};
    spaces_map(spaces, GONE, &event);
    assert_true(image_is_elf(locate(spaces, GONE, BASE).image));
    event.path = "/bin/sleep";
    spaces_map(spaces, GONE, &event);
    assert_false(image_is_elf(locate(spaces, GONE, BASE).image));
    assert_string_equal(module_at(spaces, GONE, BASE)->build_id, hex);
}

static void test_a_deleted_library_is_read_through_its_process(void **state)
{
    if (geteuid() != 0) {
        print_message("/proc/PID/map_files needs root\n");
        skip();
    }
    g_autoptr(Spaces) spaces = spaces_new();
    g_autofree char *path = scratch_copy(state, "biblio\nthèque 库.so", "/bin/true");
    g_autofree char *build_id = build_id_of(path);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    close(fd);
    assert_int_equal(unlink(path), 0);
    const Module *module = module_at(spaces, getpid(), (uintptr_t)code);
    assert_string_equal(module->path, path);
    assert_string_equal(module->build_id, build_id);
    munmap(code, PAGE);
}

static void test_descriptors_are_bounded_and_files_reopen(void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    const int before = open_descriptors();
    for (int i = 0; i < CACHE_MAX_DESCRIPTORS + 20; i++) {
        g_autofree char *name = g_strdup_printf("%d", i);
        g_autofree char *path = scratch_copy(state, name, "/bin/true");
        const MapEvent event = event_for(path);
        spaces_map(spaces, GONE + i, &event);
        assert_true(image_is_elf(locate(spaces, GONE + i, BASE).image));
    }
    assert_int_equal(open_descriptors() - before, CACHE_MAX_DESCRIPTORS);
    ElfFile *first = image_open_elf(locate(spaces, GONE, BASE).image);
    assert_non_null(first);
    elf_file_free(first);
    for (int round = 0; round < 50; round++)
        spaces_tidy(spaces);
    assert_int_equal(open_descriptors(), before);
}

static bool has_jitdump(Spaces *spaces)
{
    const int fd = image_open_jitdump(locate(spaces, getpid(), BASE).image);
    return fd >= 0 && close(fd) == 0;
}

static void test_a_jit_file_must_be_the_processes_own(void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    g_autofree char *path = scratch_write(state, "jit-1.dump", "x", 1);
    spaces_map(spaces, getpid(), &(MapEvent){.start = BASE, .size_bytes = PAGE, .path = "//anon"});
    assert_false(has_jitdump(spaces));
    MapEvent event = event_for(path);
    event.start = 2 * BASE;
    spaces_map(spaces, getpid(), &event);
    assert_true(has_jitdump(spaces));
    if (chown(path, geteuid() + 1, (gid_t)-1) == 0) {
        assert_false(has_jitdump(spaces));
        assert_int_equal(chown(path, geteuid(), (gid_t)-1), 0);
    }
    const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    assert_int_equal(utimensat(AT_FDCWD, path, long_ago, 0), 0);
    assert_false(has_jitdump(spaces));
}

/* So that the profiler and --heap, which each have their own spaces, read its symbols once. */
static void test_two_spaces_agree_on_which_file_is_which(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spaces) spaces = spaces_new();
    g_autoptr(Spaces) others = spaces_new();
    const Image *program = locate(spaces, getpid(), (uintptr_t)locate).image;
    const Image *again = locate(others, getpid(), (uintptr_t)locate).image;
    const Image *loader = locate(others, getpid(), _r_debug.r_brk).image;
    assert_ptr_not_equal(program, again);
    assert_true(image_contents_equal(program, again));
    assert_int_equal(image_contents_hash(program), image_contents_hash(again));
    assert_true(image_is_elf(loader));
    assert_false(image_contents_equal(program, loader));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_own_addresses_agree_with_the_loader),
        cmocka_unit_test(test_overlaps_agree_with_a_table_of_pages),
        cmocka_unit_test(test_mappings_from_the_top_down),
        cmocka_unit_test(test_fork_exec_and_exit),
        cmocka_unit_test(test_replaced_jit_code_is_not_blamed_on_a_missing_map),
        cmocka_unit_test(test_two_spaces_agree_on_which_file_is_which),
        cmocka_unit_test(test_lost_records_are_made_up_from_proc),
        SCRATCH_TEST(test_a_replaced_file_is_never_taken_for_the_old_one),
        SCRATCH_TEST(test_a_file_rewritten_in_place_is_a_new_image),
        cmocka_unit_test(test_a_build_id_identifies_a_file),
        SCRATCH_TEST(test_a_deleted_library_is_read_through_its_process),
        SCRATCH_TEST(test_descriptors_are_bounded_and_files_reopen),
        SCRATCH_TEST(test_a_jit_file_must_be_the_processes_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

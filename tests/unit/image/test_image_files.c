#include "check.h"
#include "drilltop/image/spaces.h"
#include "scratch.h"

#include <fcntl.h>
#include <gelf.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool opens(int root_fd, const char *path)
{
    const int fd = file_open_regular(root_fd, path);
    return fd >= 0 && close(fd) == 0;
}

static void test_only_plain_files_open(void **state)
{
    g_autofree char *file = scratch_write(state, "файл", "x", 1);
    g_autofree char *fifo = g_build_filename(*state, "fifo", NULL);
    g_autofree char *link = g_build_filename(*state, "link", NULL);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    assert_int_equal(symlink(fifo, link), 0);
    assert_true(opens(FILE_OWN_ROOT, file));
    assert_false(opens(FILE_OWN_ROOT, fifo));
    assert_false(opens(FILE_OWN_ROOT, link));
    assert_false(opens(FILE_OWN_ROOT, *state));
    assert_false(opens(FILE_OWN_ROOT, "/dev/null"));
    assert_false(opens(FILE_OWN_ROOT, "/proc/self/status"));
}

static void test_links_stay_inside_the_root(void **state)
{
    g_autofree char *outside = scratch_write(state, "outside", "x", 1);
    g_autofree char *root = g_build_filename(*state, "root", NULL);
    assert_int_equal(mkdir(root, 0700), 0);
    g_free(scratch_write(state, "root/inside", "x", 1));
    const int root_fd = open(root, O_PATH | O_CLOEXEC);
    assert_int_equal(symlinkat(outside, root_fd, "absolute"), 0);
    assert_int_equal(symlinkat("../outside", root_fd, "relative"), 0);
    assert_int_equal(symlinkat("/inside", root_fd, "fair"), 0);
    assert_true(opens(root_fd, "/inside"));
    assert_true(opens(root_fd, "/fair"));
    assert_int_equal(file_open_nofollow(root_fd, "/fair"), -1);
    assert_false(opens(root_fd, "/absolute"));
    assert_false(opens(root_fd, "/relative"));
    assert_false(opens(root_fd, "/../outside"));
    close(root_fd);
}

static void test_a_path_must_have_the_build_id(G_GNUC_UNUSED void **state)
{
    g_autoptr(Image) any = image_new_from_path("/bin/true", NULL);
    const char *build_id = image_module(any)->build_id;
    assert_int_equal(strlen(build_id), 40);
    g_autoptr(Image) same = image_new_from_path("/bin/true", build_id);
    assert_non_null(same);
    assert_int_not_equal(image_module(same)->serial, image_module(any)->serial);
    assert_null(image_new_from_path("/bin/sleep", build_id));
}

static void test_function_ranges_match_the_symbol_table(G_GNUC_UNUSED void **state)
{
    g_autoptr(Image) image = image_new_from_path("/proc/self/exe", NULL);
    g_autoptr(ElfFile) file = image_open_elf(image);
    Elf_Scn *symbols = elf_file_section(file, ".symtab");
    GElf_Shdr header;
    assert_non_null(gelf_getshdr(symbols, &header));
    int checked = 0;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(elf_getdata(symbols, NULL), i, &symbol) != NULL; i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !g_str_has_prefix(name, "image_"))
            continue;
        AddressRange range;
        assert_true(image_function_range(image, symbol.st_value + symbol.st_size - 1, &range));
        assert_int_equal(range.start, symbol.st_value);
        assert_int_equal(range.end, symbol.st_value + symbol.st_size);
        checked++;
    }
    assert_true(checked > 10);
    AddressRange range;
    assert_false(image_function_range(image, 1, &range));
}

static void test_a_file_that_shrinks_is_not_used(void **state)
{
    g_autofree char *path = scratch_copy(state, "program", "/bin/sleep");
    g_autoptr(Image) image = image_new_from_path(path, NULL);
    g_autoptr(ElfFile) before = image_open_elf(image);
    GElf_Ehdr header;
    assert_non_null(gelf_getehdr(before->elf, &header));
    assert_int_equal(truncate(path, 100), 0);
    AddressRange range;
    assert_false(image_function_range(image, header.e_entry, &range));
    assert_null(elf_file_section(before, ".text"));
    assert_null(image_open_elf(image));
}

/* Mounts `folder` in a new namespace and says if that worked. Then each byte asks for an umount. */
static G_NORETURN void act_as_container(const char *folder, int socket_fd)
{
    bool done = unshare(CLONE_NEWNS) == 0 &&
                mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                mount("none", folder, "tmpfs", 0, NULL) == 0;
    while (write(socket_fd, &done, 1) == 1 && read(socket_fd, &done, 1) == 1)
        done = umount(folder) == 0;
    _exit(0);
}

static bool unmounts(int socket_fd)
{
    bool done = false;
    assert_int_equal(write(socket_fd, &done, 1), 1);
    assert_int_equal(read(socket_fd, &done, 1), 1);
    return done;
}

static void test_a_long_read_leaves_a_containers_mount_free(void **state)
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    const pid_t pid = fork();
    close(sockets[pid == 0 ? 0 : 1]);
    if (pid == 0)
        act_as_container(*state, sockets[1]);
    bool mounted = false;
    assert_int_equal(read(sockets[0], &mounted, 1), 1);
    if (!mounted || prctl(PR_GET_SECCOMP) != 0) {
        close(sockets[0]);
        print_message("this needs the right to mount, and no seccomp filter\n");
        skip();
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s/large", pid, (char *)*state);
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(pwrite(fd, "x", 1, 1 << 20), 1);
    assert_false(unmounts(sockets[0]));

    g_autoptr(Spaces) spaces = spaces_new();
    image_leave_mount(space_locate(spaces_find(spaces, pid), (uintptr_t)unmounts).image, fd);
    assert_true(unmounts(sockets[0]));
    char last = 0;
    assert_true(file_read_at(fd, &last, 1, 1 << 20));
    assert_int_equal(last, 'x');
    close(fd);
    close(sockets[0]);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_only_plain_files_open),
        SCRATCH_TEST(test_links_stay_inside_the_root),
        cmocka_unit_test(test_a_path_must_have_the_build_id),
        cmocka_unit_test(test_function_ranges_match_the_symbol_table),
        SCRATCH_TEST(test_a_file_that_shrinks_is_not_used),
        SCRATCH_TEST(test_a_long_read_leaves_a_containers_mount_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <glib.h>

#include "check.h"
#include "drilltop/base/memory_limit.h"
#include "image/scratch.h"

#define MIB (UINT64_C(1) << 20)

static void put(void **state, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(*state, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void mount_at(void **state, const char *root, const char *folder, const char *type)
{
    g_autofree char *line =
        g_strdup_printf("1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:2 %s %s/%s rw shared:4 - %s\n",
                        root, (const char *)*state, folder, type);
    put(state, "self/mountinfo", line);
    put(state, "meminfo", "MemTotal: 9000000 kB\nMemAvailable:    1048576 kB\n");
}

static void the_tightest_v2_ancestor_counts(void **state)
{
    mount_at(state, "/", "cg\\040two", "cgroup2 cgroup2 rw");
    put(state, "self/cgroup", "0::/slice/unit\n");
    put(state, "cg two/slice/unit/memory.max", "max\n");
    assert_int_equal(memory_limit_read(*state).free_bytes, 1024 * MIB);

    put(state, "cg two/slice/memory.max", "134217728\n");
    put(state, "cg two/slice/memory.current", "104857600\n");
    put(state, "cg two/slice/memory.stat",
        "anon 1\ninactive_file 10485760\nactive_file 20971520\n");
    assert_int_equal(memory_limit_read(*state).limit_bytes, 128 * MIB);
    assert_int_equal(memory_limit_read(*state).free_bytes, 58 * MIB);

    put(state, "cg two/slice/unit/memory.high", "67108864\n");
    assert_int_equal(memory_limit_read(*state).limit_bytes, 64 * MIB);
    assert_int_equal(memory_limit_read(*state).free_bytes, 58 * MIB);
}

static void a_v1_container_sees_only_its_own_part(void **state)
{
    mount_at(state, "/docker/abc", "memory", "cgroup cgroup rw,memory");
    put(state, "self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/\n");
    put(state, "memory/memory.limit_in_bytes", "134217728\n");
    put(state, "memory/memory.memsw.limit_in_bytes", "9223372036854771712\n");
    put(state, "memory/memory.usage_in_bytes", "209715200\n");
    assert_int_equal(memory_limit_read(*state).limit_bytes, 128 * MIB);
    assert_int_equal(memory_limit_read(*state).free_bytes, 0);

    put(state, "self/cgroup", "4:memory:/docker/abcdef\n");
    assert_int_equal(memory_limit_read(*state).free_bytes, 1024 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_tightest_v2_ancestor_counts),
        SCRATCH_TEST(a_v1_container_sees_only_its_own_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

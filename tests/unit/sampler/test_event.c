#include <string.h>

#include "check.h"
#include "drilltop/base/error.h"
#include "drilltop/sampler/cgroup.h"
#include "drilltop/sampler/event.h"
#include "mock_folder.h"

static struct perf_event_attr encode_one(const char *spec, const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) encodings = event_encode(spec, folder, &error);
    if (encodings == NULL) {
        fail_msg("%s", error->message);
        return (struct perf_event_attr){0};
    }
    assert_int_equal(encodings->len, 1);
    return g_array_index(encodings, Encoding, 0).attr;
}

static void expect(const char *spec, const char *folder, uint32_t type, uint64_t config)
{
    const struct perf_event_attr attr = encode_one(spec, folder);
    assert_int_equal(attr.type, type);
    assert_int_equal(attr.config, config);
}

static void expect_error(const char *spec, const char *folder, const char *words)
{
    g_autoptr(GError) error = NULL;
    assert_null(event_encode(spec, folder, &error));
    assert_true(g_error_matches(error, DRILLTOP_ERROR, ERROR_USAGE));
    if (strstr(error->message, words) == NULL)
        fail_msg("'%s' lacks '%s'", error->message, words);
}

static void perf_names(void **state)
{
    expect("cycles", *state, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    expect("Page-Faults", *state, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    expect("L1-dcache-load-misses", *state, PERF_TYPE_HW_CACHE, 0x10000);
    expect("llc-stores", *state, PERF_TYPE_HW_CACHE, 0x102);
    expect("dTLB-prefetch-misses", *state, PERF_TYPE_HW_CACHE, 0x10203);
    expect("r1a8", *state, PERF_TYPE_RAW, 0x1a8);
    expect("r0x1A8:u", *state, PERF_TYPE_RAW, 0x1a8);
}

static void modifiers(void **state)
{
    struct perf_event_attr attr = encode_one("cycles:upp", *state);
    assert_true(attr.exclude_kernel && !attr.exclude_user);
    assert_int_equal(attr.precise_ip, 2);
    attr = encode_one("cycles:k", *state);
    assert_true(attr.exclude_user && !attr.exclude_kernel);
    attr = encode_one("faults/period=100/u", *state);
    assert_true(attr.exclude_kernel && !attr.freq);
    assert_int_equal(attr.sample_period, 100);
    attr = encode_one("faults/freq=0x10/", *state);
    assert_true(attr.freq && !attr.exclude_kernel);
    assert_int_equal(attr.sample_freq, 16);
}

/* Event select in bits 0-7, unit mask in 8-15, invert in 23 and counter mask in 24-31. */
static void intel_and_amd_through_libpfm(void **state)
{
    static const struct {
        const char *spec;
        uint64_t config;
    } CASES[] = {
        {"skl::MEM_LOAD_RETIRED:L3_MISS", 0x20d1},
        {"skl::mem_load_retired.l3_miss", 0x20d1},
        {"skl::UOPS_ISSUED:ANY:c=1:i=1", 0x180010e},
        {"spr::BR_MISP_RETIRED:COND", 0x11c5},
        {"amd64_fam19h_zen4::RETIRED_INSTRUCTIONS", 0xc0},
        {"amd64_fam17h_zen2::RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED:u", 0xc3},
    };
#ifndef __x86_64__
    print_message("libpfm4 has the x86 tables only on x86\n");
    skip();
#endif
    const uint64_t set_by_the_kernel = 0x530000;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const struct perf_event_attr attr = encode_one(CASES[i].spec, *state);
        assert_int_equal(attr.type, PERF_TYPE_RAW);
        assert_int_equal(attr.config & ~set_by_the_kernel, CASES[i].config);
    }
    struct perf_event_attr attr = encode_one("skl::MEM_LOAD_RETIRED:L3_MISS:upp", *state);
    assert_true(attr.exclude_kernel && attr.precise_ip == 2);
    attr = encode_one("skl::MEM_LOAD_RETIRED:L3_MISS:k:period=5003", *state);
    assert_true(attr.exclude_user && attr.sample_period == 5003);

    expect_error("skl::MEM_LOAD_RETIRD:L3_MISS", *state, "skl::MEM_LOAD_RETIRED");
    expect_error("skl::MEM_LOAD_RETIRED:L3_MIS", *state, "did you mean L3_MISS");
    expect_error("skl::MEM_LOAD_RETIRED", *state, "L1_HIT");
}

static void sysfs_terms(void **state)
{
    const char *folder = *state;
    mock_folder_put(folder, "cpu/type", "4\n");
    mock_folder_put(folder, "cpu/format/event", "config:0-7,32-35\n");
    mock_folder_put(folder, "cpu/format/umask", "config:8-15\n");
    mock_folder_put(folder, "cpu/format/inv", "config:23\n");
    mock_folder_put(folder, "cpu/format/ldlat", "config1:0-15\n");
    mock_folder_put(folder, "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");

    expect("cpu/event=0x1c2, umask=2,inv/", folder, 4, 0x1008002c2);
    expect("cpu/config=0x1234/u", folder, 4, 0x1234);
    expect("cpu/r1a8/", folder, 4, 0x1a8);
    expect("cpu/instructions/", folder, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    assert_int_equal(encode_one("mem-loads:p", folder).config1, 3);
    const struct perf_event_attr attr = encode_one("cpu/mem-loads,ldlat=30/P", folder);
    assert_true(attr.config == 0x1cd && attr.config1 == 30 && attr.precise_ip == 3);

    expect_error("cpu/umask=0x100/", folder, "8 bits");
    expect_error("cpu/umsk=1/", folder, "umask");
    expect_error("cpu/event=x/", folder, "needs a number");
    expect_error("cpu/event=1/z", folder, "modifiers");
    expect_error("cpi/event=1/", folder, "cpu");
    expect_error("cycles/period=0/", folder, "out of range");
}

static void hybrid_cpu(void **state)
{
    const char *folder = *state;
    mock_folder_put(folder, "cpu_atom/type", "10\n");
    mock_folder_put(folder, "cpu_atom/cpus", "16-23\n");
    mock_folder_put(folder, "cpu_core/type", "4\n");
    mock_folder_put(folder, "cpu_core/cpus", "0-15\n");
    mock_folder_put(folder, "software/type", "1\n");

    g_autoptr(GArray) both = event_encode("instructions:u", folder, NULL);
    assert_int_equal(both->len, 2);
    const Encoding *atom = &g_array_index(both, Encoding, 0);
    const Encoding *core = &g_array_index(both, Encoding, 1);
    assert_int_equal(atom->attr.config, 0xa00000001);
    assert_int_equal(core->attr.config, 0x400000001);
    assert_true(atom->attr.exclude_kernel && core->attr.exclude_kernel);
    assert_true(cpu_list_has(atom->cpus, 16) && !cpu_list_has(atom->cpus, 15));
    assert_true(cpu_list_has(core->cpus, 15) && !cpu_list_has(core->cpus, 16));

    g_autoptr(GArray) raw = event_encode("r3c", folder, NULL);
    assert_int_equal(g_array_index(raw, Encoding, 0).attr.type, 10);
    assert_int_equal(g_array_index(raw, Encoding, 1).attr.type, 4);

    const struct perf_event_attr cycles = encode_one("cpu_atom/cycles/", folder);
    assert_int_equal(cycles.config, 0xa00000000);
    assert_int_equal(event_unit(&cycles), UNIT_CYCLES);
    expect("cpu-clock", folder, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

static void unknown_names_get_suggestions(void **state)
{
    expect_error("cylces", *state, "cycles");
    expect_error("page-fault:u", *state, "page-faults");
    expect_error("zzzzzzzzzzzz", *state, "unknown event");
    g_autofree char *endless = g_strnfill(100000, 'a');
    expect_error(endless, *state, "at most");
}

static void lists_split_outside_slashes(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(g_free);
    event_split(" cycles, cpu/event=1,umask=2/u,,cycles", specs);
    assert_int_equal(specs->len, 2);
    assert_string_equal(specs->pdata[0], "cycles");
    assert_string_equal(specs->pdata[1], "cpu/event=1,umask=2/u");
}

static void cgroup_paths(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {
        {"0::/system.slice/a:b.service\n", "/system.slice/a:b.service"},
        {"4:memory:/m\n1:name=systemd:/s\n0::/unified\n", "/unified"},
        {"7:perf_event,net_cls:/docker/1\n1:name=systemd:/s\n", "/docker/1"},
        {"7:perf_event:/\n1:name=systemd:/ssh.service\n", "/ssh.service"},
        {"4:memory:/m\n1:cpu,cpuacct:/capped\n0::/a.scope\n", "/capped"},
        {"2:cpu:/user.slice\n1:name=systemd:/user.slice/1.scope\n", "/user.slice/1.scope"},
        {"4:memory:/m\n3:cpuset:/c\n1:cpu:/\n0::/\n", "/m"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *path = cgroup_pick_path(CASES[i][0]);
        assert_string_equal(path, CASES[i][1]);
    }
}

int main(void)
{
    g_setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    const struct CMUnitTest tests[] = {
        WITH_FOLDER(perf_names),
        WITH_FOLDER(modifiers),
        WITH_FOLDER(intel_and_amd_through_libpfm),
        WITH_FOLDER(sysfs_terms),
        WITH_FOLDER(hybrid_cpu),
        WITH_FOLDER(unknown_names_get_suggestions),
        cmocka_unit_test(lists_split_outside_slashes),
        cmocka_unit_test(cgroup_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

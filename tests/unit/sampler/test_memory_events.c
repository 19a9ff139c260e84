/* Loads and stores on the PMUs of a mock sysfs, and what their samples mean. */
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/base/error.h"
#include "drilltop/sampler/data_access.h"
#include "drilltop/sampler/event.h"
#include "mock_folder.h"
#include "sampler/kernel/access.h"

#define ACCESS_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)

static void put(const char *folder, const char *pmu, const char *path, const char *text)
{
    g_autofree char *whole = g_build_filename(pmu, path, NULL);
    mock_folder_put(folder, whole, text);
}

static void put_intel(const char *folder, const char *pmu, const char *type, const char *loads)
{
    put(folder, pmu, "type", type);
    put(folder, pmu, "format/event", "config:0-7\n");
    put(folder, pmu, "format/umask", "config:8-15\n");
    put(folder, pmu, "format/ldlat", "config1:0-15\n");
    put(folder, pmu, "events/mem-loads", loads);
    put(folder, pmu, "events/mem-stores", "event=0xd0,umask=0x82\n");
}

static Encoding encode(const char *spec, const char *folder, guint index)
{
    g_autoptr(GArray) encodings = event_encode_sampled(spec, folder, NULL);
    if (encodings == NULL || index >= encodings->len) {
        fail_msg("%s does not encode", spec);
        return (Encoding){0};
    }
    return g_array_index(encodings, Encoding, index);
}

static void pebs(void **state)
{
    put_intel(*state, "cpu", "4\n", "event=0xcd,umask=0x1,ldlat=3\n");
    Encoding loads = encode("mem-loads", *state, 0);
    assert_int_equal(loads.attr.config, 0x1cd);
    assert_int_equal(loads.attr.config1, 3);
    assert_int_equal(loads.attr.sample_type, ACCESS_FIELDS);
    assert_true(loads.attr.precise_ip == 3 && loads.most_precise);
    assert_int_equal(loads.leader_config, 0);

    loads = encode("cpu/mem-loads,ldlat=30/upp", *state, 0);
    assert_int_equal(loads.attr.config1, 30);
    assert_int_equal(loads.attr.sample_type, ACCESS_FIELDS);
    assert_true(loads.attr.precise_ip == 2 && !loads.most_precise && loads.attr.exclude_kernel);

    assert_int_equal(encode("Mem-Stores", *state, 0).attr.config, 0x82d0);
    assert_int_equal(encode("mem-stores", *state, 0).attr.sample_type, ACCESS_FIELDS);
    assert_int_equal(encode("cpu/event=0x3c/pp", *state, 0).attr.sample_type, 0);
    assert_int_equal(encode("page-faults", *state, 0).attr.sample_type, PERF_SAMPLE_ADDR);
}

static void only_the_big_cores_of_a_hybrid_need_a_leader(void **state)
{
    put_intel(*state, "cpu_atom", "10\n", "event=0xd0,umask=0x5,ldlat=3\n");
    put_intel(*state, "cpu_core", "4\n", "event=0xcd,umask=0x1,ldlat=3\n");
    put(*state, "cpu_core", "events/mem-loads-aux", "event=0x03,umask=0x82\n");
    assert_int_equal(encode("mem-loads", *state, 0).attr.config, 0x5d0);
    assert_int_equal(encode("mem-loads", *state, 0).leader_config, 0);
    assert_int_equal(encode("mem-loads", *state, 1).leader_config, 0x8203);
    assert_int_equal(encode("mem-stores", *state, 1).leader_config, 0);
}

static void ibs(void **state)
{
    put(*state, "cpu", "type", "4\n");
    put(*state, "ibs_op", "type", "11\n");
    put(*state, "ibs_op", "format/cnt_ctl", "config:19\n");
    const Encoding loads = encode("mem-loads/freq=500/", *state, 0);
    assert_int_equal(loads.attr.type, 11);
    assert_int_equal(loads.attr.config, 1 << 19);
    assert_int_equal(loads.attr.sample_freq, 500);
    assert_int_equal(loads.attr.sample_type, ACCESS_FIELDS);
    assert_false(loads.attr.precise_ip || loads.attr.exclude_kernel || loads.attr.exclude_guest);
    assert_int_equal(loads.only, ACCESS_LOAD);
    assert_int_equal(encode("mem-stores", *state, 0).only, ACCESS_STORE);
    assert_int_equal(encode("ibs_op//", *state, 0).only, ACCESS_OTHER);
    assert_int_equal(encode("ibs_op//", *state, 0).attr.sample_type, ACCESS_FIELDS);
}

static void neither_is_said(void **state)
{
    g_autoptr(GError) error = NULL;
    assert_null(event_encode_sampled("mem-loads", *state, &error));
    assert_true(g_error_matches(error, DRILLTOP_ERROR, ERROR_FAILED));
    assert_non_null(strstr(error->message, "PEBS"));
}

/* Software events stand in for the pair; the kernel's rules for a group are the same. */
static void a_leader_is_accepted_by_the_kernel(void **state G_GNUC_UNUSED)
{
    struct perf_event_attr attr = access_dummy_event();
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.inherit = attr.pinned = true;
    int leader_fd;
    if (access_probe().permission == PERMIT_NOTHING) {
        print_message("perf_event_open is not allowed here\n");
        skip();
    }
    const int fd = access_open_with_leader(&attr, PERF_COUNT_SW_TASK_CLOCK, TARGET_THREAD(0),
                                           ANY_CPU, &leader_fd);
    assert_true(fd >= 0 && leader_fd >= 0);
    close(fd);
    close(leader_fd);
}

static void data_sources(void **state G_GNUC_UNUSED)
{
    static const struct {
        uint64_t source;
        AccessKind kind;
        CacheLevel level;
    } CASES[] = {
        {PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L1), ACCESS_LOAD, LEVEL_L1},
        {PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, REM_CCE1), ACCESS_LOAD, LEVEL_OTHER_CACHE},
        {PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVLNUM, RAM), ACCESS_LOAD, LEVEL_RAM},
        {PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE), ACCESS_LOAD,
         LEVEL_REMOTE_RAM},
        {PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1) |
             PERF_MEM_S(LVLNUM, L1),
         ACCESS_STORE, LEVEL_MISSED},
        {PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA), ACCESS_OTHER,
         LEVEL_UNKNOWN},
    };
    const struct perf_event_attr attr = {.type = PERF_TYPE_RAW};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const DataAccess touch =
            access_decode(&attr, &(SampleRecord){.data_source = CASES[i].source});
        assert_int_equal(touch.kind, CASES[i].kind);
        assert_int_equal(touch.level, CASES[i].level);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FOLDER(pebs),
        WITH_FOLDER(only_the_big_cores_of_a_hybrid_need_a_leader),
        WITH_FOLDER(ibs),
        WITH_FOLDER(neither_is_said),
        cmocka_unit_test(a_leader_is_accepted_by_the_kernel),
        cmocka_unit_test(data_sources),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <glib/gstdio.h>
#include <math.h>

#include "check.h"
#include "drilltop/base/clock.h"
#include "machine.h"

static void write_cgroup(const char *path, int periods, int throttled_ms, int stalled_ms)
{
    g_autofree char *stat = g_strdup_printf("/sys/fs/cgroup/%s/cpu.stat", path);
    g_autofree char *pressure = g_strdup_printf("/sys/fs/cgroup/%s/io.pressure", path);
    machine_write("/sys/fs/cgroup/cgroup.controllers", "cpu io\n");
    machine_write(stat, "usage_usec 9\nnr_periods %d\nnr_throttled 1\nthrottled_usec %d\n", periods,
                  throttled_ms * 1000);
    machine_write(pressure,
                  "some avg10=%s avg60=0.00 avg300=0.00 total=%d\n"
                  "full avg10=0.00 avg60=0.00 avg300=0.00 total=7\n",
                  stalled_ms > 0 ? "12.50" : "0.00", stalled_ms * 1000);
}

static void limited_and_stalling_cgroups_are_charted(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_cgroup("a.slice", 0, 0, 0);
    write_cgroup("a.slice/web", 10, 100, 0);
    write_cgroup("backup", 0, 0, 100);
    machine_start(NS_PER_S);
    write_cgroup("a.slice/web", 20, 400, 0);
    write_cgroup("backup", 0, 0, 350);
    machine_poll();
    assert_value("cgroup.a.slice/web.throttled", 30);
    assert_value("cgroup.backup.pressure.io", 25);
    assert_null(machine_metric("cgroup.backup.throttled"));
    assert_null(machine_metric("cgroup.backup.pressure.cpu"));
    assert_null(machine_metric("cgroup.a.slice.pressure.io"));

    /* One is made anew under the same name, and the other is removed. */
    write_cgroup("a.slice/web", 1, 5, 0);
    assert_int_equal(g_unlink("/sys/fs/cgroup/backup/io.pressure"), 0);
    machine_poll();
    assert_gap("cgroup.a.slice/web.throttled");
    assert_null(machine_metric("cgroup.backup.pressure.io"));
}

static void charts_are_bounded_and_trouble_gets_a_place(G_GNUC_UNUSED void **state)
{
    machine_begin();
    char path[32];
    for (int i = 0; i < 200; i++) {
        g_snprintf(path, sizeof path, "pod%d", i);
        write_cgroup(path, 10, 0, 0);
    }
    machine_start(NS_PER_S);
    for (int second = 1; second <= 15; second++) {
        write_cgroup("pod100", 10, second * 500, 0);
        machine_poll();
    }
    assert_value("cgroup.pod100.throttled", 50);
    int charted = 0;
    for (int i = 0; i < 200; i++) {
        g_snprintf(path, sizeof path, "cgroup.pod%d.throttled", i);
        charted += machine_metric(path) != NULL;
    }
    assert_in_range(charted, 16, 17);
    assert_int_equal(machine_count_notices("Only 32 cgroups", false), 1);
}

static void write_v1(const char *path, int periods, int throttled_ms)
{
    g_autofree char *stat = g_strdup_printf("/sys/fs/cgroup/cpu,cpuacct/%s/cpu.stat", path);
    machine_write(stat, "nr_periods %d\nnr_throttled 1\nthrottled_time %d000000\n", periods,
                  throttled_ms);
}

static void v1_has_throttling_and_says_what_it_lacks(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_v1("", 0, 0);
    write_v1("docker", 0, 0);
    write_v1("docker/web", 10, 9000);
    machine_start(NS_PER_S);
    write_v1("docker/web", 20, 9800);
    write_v1("docker/new", 5, 400);
    machine_poll();
    assert_value("cgroup.docker/web.throttled", 80);
    assert_value("cgroup.docker/new.throttled", 40);
    assert_null(machine_metric("cgroup.docker.throttled"));
    assert_int_equal(machine_count_notices("has only v1", false), 1);
}

static void a_hybrid_host_has_both(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write("/sys/fs/cgroup/unified/cgroup.controllers", "\n");
    machine_write("/sys/fs/cgroup/unified/web/cpu.pressure", "some avg10=0.00 total=0\n");
    write_v1("", 0, 0);
    write_v1("web", 10, 0);
    machine_start(NS_PER_S);
    machine_write("/sys/fs/cgroup/unified/web/cpu.pressure", "some avg10=0.00 total=300000\n");
    write_v1("web", 20, 200);
    machine_poll();
    assert_value("cgroup.web.throttled", 20);
    assert_value("cgroup.web.pressure.cpu", 30);
    assert_int_equal(machine_count_notices("cgroup", false), 0);
}

static void the_lack_of_cgroups_is_said(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_start(NS_PER_S);
    assert_int_equal(machine_count_notices("none are mounted", false), 1);
}

static void write_pod(int pod, int stalled_ms)
{
    g_autofree char *path = g_strdup_printf("pods/%d", pod);
    write_cgroup(path, 0, 0, stalled_ms);
}

/* With `mild_count` others that always stall a little, which is enough to fill every place. */
static void check_stalls_among_500(int mild_count)
{
    machine_begin();
    for (int pod = 0; pod < 500; pod++)
        write_pod(pod, 0);
    write_cgroup("pods", 0, 0, 0);
    machine_start(NS_PER_S / 2);
    int parent_ms = 0;
    int step = 0;
    for (int stall = 0; stall < 8; stall++) {
        const int victim = 499 - 55 * stall;
        g_autofree char *name = g_strdup_printf("cgroup.pods/%d.pressure.io", victim);
        int exact_count = 0;
        for (int half_s = -3; half_s <= 6; half_s++) {
            step++;
            for (int pod = 0; pod < mild_count; pod++)
                write_pod(pod, 10 * step);
            write_pod(victim, 400 * MAX(half_s, 0));
            parent_ms += half_s > 0 ? 400 : mild_count > 0 ? 10 : 0;
            write_cgroup("pods", 0, 0, parent_ms);
            machine_poll();
            exact_count += fabs(machine_value(name) - 80) < 1e-6;
        }
        assert_in_range(exact_count, 3, 6);
    }
}

static void every_stall_among_500_cgroups_is_charted(G_GNUC_UNUSED void **state)
{
    check_stalls_among_500(0);
}

static void a_bad_stall_displaces_mild_ones(G_GNUC_UNUSED void **state)
{
    check_stalls_among_500(50);
}

int main(void)
{
    machine_isolate();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(limited_and_stalling_cgroups_are_charted, machine_end),
        cmocka_unit_test_teardown(charts_are_bounded_and_trouble_gets_a_place, machine_end),
        cmocka_unit_test_teardown(v1_has_throttling_and_says_what_it_lacks, machine_end),
        cmocka_unit_test_teardown(a_hybrid_host_has_both, machine_end),
        cmocka_unit_test_teardown(the_lack_of_cgroups_is_said, machine_end),
        cmocka_unit_test_teardown(every_stall_among_500_cgroups_is_charted, machine_end),
        cmocka_unit_test_teardown(a_bad_stall_displaces_mild_ones, machine_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

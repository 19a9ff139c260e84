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
    assert_int_equal(g_unlink("/sys/fs/cgroup/backup/cpu.stat"), 0);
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
    assert_int_equal(charted, 16);
    assert_int_equal(machine_count_notices("Only 16 cgroups", false), 1);
}

int main(void)
{
    machine_isolate();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(limited_and_stalling_cgroups_are_charted, machine_end),
        cmocka_unit_test_teardown(charts_are_bounded_and_trouble_gets_a_place, machine_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

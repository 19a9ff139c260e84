#include <math.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/base/clock.h"
#include "machine.h"

/* Columns: user nice system idle iowait irq softirq steal guest guest_nice. */
static void write_cpus(const char *lines)
{
    machine_write("/proc/stat", "cpu 9 9 9 9 9 9 9 9 0 0\n%s\nintr 1\n", lines);
}

static void poll_cpus(const char *lines)
{
    write_cpus(lines);
    machine_poll();
}

static void test_cpu_shares_count_guest_time_once(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_cpus("cpu0 0 0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0");
    machine_start(NS_PER_S);
    assert_gap("cpu.busy");
    poll_cpus("cpu0 30 10 20 15 5 4 6 10 25 5\ncpu1 0 0 0 100 0 0 0 0 0 0");
    assert_value("cpu.0.busy", 80);
    assert_value("cpu.0.user", 40);
    assert_value("cpu.0.system", 20);
    assert_value("cpu.0.iowait", 5);
    assert_value("cpu.0.irq", 10);
    assert_value("cpu.0.steal", 10);
    assert_value("cpu.1.busy", 0);
    assert_value("cpu.busy", 40);
    assert_value("cpu.iowait", 2.5);
    assert_string_equal(machine_metric("cpu.1.iowait")->profile, "blocked");
}

static void test_a_cpu_leaves_and_returns(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_cpus("cpu0 0 0 0 0 0 0 0 0 0 0\ncpu2 5000 0 0 0 0 0 0 0 0 0");
    machine_start(NS_PER_S);
    poll_cpus("cpu2 5025 0 0 75 0 0 0 0 0 0");
    assert_gap("cpu.0.busy");
    assert_value("cpu.2.busy", 25);
    assert_value("cpu.busy", 25);
    poll_cpus("cpu0 0 0 0 900 0 0 0 0 0 0\ncpu2 5050 0 0 150 0 0 0 0 0 0");
    assert_gap("cpu.0.busy");
    assert_value("cpu.busy", 25);
    poll_cpus("cpu0 100 0 0 900 0 0 0 0 0 0\ncpu2 5050 0 0 250 0 0 0 0 0 0");
    assert_value("cpu.0.busy", 100);
    assert_value("cpu.busy", 50);
}

static void test_cpu_time_that_falls_or_stands_still(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_cpus("cpu0 0 0 0 100 50 0 0 70 0 0");
    machine_start(10 * NS_PER_MS);
    poll_cpus("cpu0 50 0 0 170 30 0 0 70 0 0"); /* iowait turns into idle */
    assert_value("cpu.busy", 50);
    assert_value("cpu.iowait", 0);
    machine_poll(); /* no tick */
    assert_value("cpu.busy", 50);
    poll_cpus("cpu0 60 0 0 180 30 0 0 3 0 0"); /* steal falls, as after a migration */
    assert_gap("cpu.steal");
    assert_value("cpu.busy", 50);
    poll_cpus("cpu0 61 0 0 180 30 0 0 3 0 0");
    assert_value("cpu.busy", 100);
}

static void test_a_faulty_kind_of_cpu_time_costs_only_its_chart(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_cpus("cpu0 0 0 0 100 900 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0");
    machine_start(NS_PER_S);
    poll_cpus("cpu0 20 0 0 180 900 0 0 1844674407370 0 0\ncpu1 40 0 0 50 0 0 0 10 0 0");
    assert_gap("cpu.0.steal");
    assert_value("cpu.0.busy", 20);
    assert_value("cpu.busy", 35);
    assert_value("cpu.steal", 5);
    poll_cpus("cpu0 40 0 0 250 3 0 0 1844674407370 0 0\ncpu1 4 0 10 110 0 0 0 10 0 0");
    assert_gap("cpu.0.iowait");
    assert_value("cpu.0.busy", 20);
    assert_gap("cpu.1.user");
    assert_value("cpu.1.system", 10);
    assert_value("cpu.1.busy", 40);
    machine_poll(); /* a whole second without a tick */
    assert_gap("cpu.busy");

    machine_write("/proc/stat", "cpu 1 1 1 1 1 1 1 1 0 0\nintr 5\nprocs_blocked 4294967295\n");
    machine_poll();
    assert_gap("sched.blocked");
    assert_gap("sched.context_switches");
    assert_value("sched.interrupts", 4);
}

static void test_a_malformed_line_of_stat_costs_only_its_charts(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_cpus("cpu0 0 0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0");
    machine_start(NS_PER_S);
    machine_write("/proc/stat", "cpu 1 x\ncpu0 5 -\ncpu1 30 0 0 70 0 0 0 0 0 0\nintr 11\n"
                                "procs_running ?\nprocs_blocked 2\n");
    machine_poll();
    assert_gap("cpu.0.busy");
    assert_value("cpu.1.busy", 30);
    assert_value("sched.interrupts", 10);
    assert_gap("sched.run_queue");
    assert_value("sched.blocked", 2);
}

static void test_scheduler(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write("/proc/loadavg", "1.25 0.50 12.00 1/1 1\n");
    machine_write("/proc/stat", "cpu 1 1 1 1 1 1 1 1 0 0\nintr 10 1\nctxt 20\nprocesses 30\n");
    machine_start(250 * NS_PER_MS);
    machine_write("/proc/stat", "cpu 1 1 1 1 1 1 1 1 0 0\nintr 110 1\nctxt 5000000020\n"
                                "processes 33\nprocs_running 8\nprocs_blocked 2\n");
    machine_poll();
    assert_value("sched.run_queue", 7);
    assert_value("sched.blocked", 2);
    assert_value("sched.interrupts", 400);
    assert_value("sched.context_switches", 2e10);
    assert_value("sched.forks", 12);
    assert_value("sched.load1", 1.25);
    assert_value("sched.load15", 12);
    assert_int_equal(machine_metric("sched.forks")->decimals, 0);
}

static void test_one_event_in_a_long_interval_is_not_rounded_away(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_start(60 * NS_PER_S);
    assert_int_equal(machine_metric("tcp.retransmits")->decimals, 2);
}

static void test_memory_and_paging(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write("/proc/vmstat", "pswpin 0\npswpout 0\npgfault 100\npgmajfault 10\noom_kill 4\n");
    machine_start(2 * NS_PER_S);
    machine_write("/proc/vmstat", "pswpin 2\npswpout 6\npgfault 300\npgmajfault 50\noom_kill 5\n");
    machine_write("/proc/meminfo", "MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 600 kB\n"
                                   "Cached: 300 kB\nSwapTotal: 80 kB\nSwapFree: 50 kB\n"
                                   "Dirty: 7 kB\nSReclaimable: 20 kB\n");
    machine_poll();
    assert_value("mem.used", 400 * 1024);
    assert_value("mem.available", 600 * 1024);
    assert_value("mem.cache", 320 * 1024);
    assert_value("mem.dirty", 7 * 1024);
    assert_value("swap.used", 30 * 1024);
    assert_value("mem.page_faults", 100);
    assert_value("mem.minor_faults", 80);
    assert_value("mem.major_faults", 20);
    assert_value("mem.oom_kills", 1);
    assert_value("swap.in", getpagesize());
    assert_value("swap.out", 3 * getpagesize());
}

static void poll_memory(const char *available_kib)
{
    machine_write("/proc/meminfo",
                  "MemTotal: 1000 kB\nMemFree: 30 kB\nMemAvailable: %s kB\n"
                  "SwapCached: 1 kB\nCached: 50 kB\nDirty: 7 kB\nSReclaimable: 20 kB\n",
                  available_kib);
    machine_poll();
}

static void test_available_memory_that_is_zero_or_wrong(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_start(NS_PER_S);
    poll_memory("0");
    assert_value("mem.available", 0);
    assert_value("mem.used", 1000 * 1024);
    poll_memory("64000"); /* the host's, in a container */
    assert_value("mem.used", 900 * 1024);
    poll_memory("-4");
    assert_gap("mem.used");
    assert_gap("swap.used");
    assert_value("mem.dirty", 7 * 1024);
}

static void write_arc(uint32_t size_kib)
{
    machine_write("/proc/spl/kstat/zfs/arcstats",
                  "name type data\nc_min    4    %u\n"
                  "l2_size  4    9\nsize     4    %u\n",
                  100 * 1024, size_kib * 1024);
}

static void test_the_arc_of_zfs_is_cache_down_to_its_minimum(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_start(NS_PER_S);
    write_arc(700);
    poll_memory("80");
    assert_value("mem.used", 320 * 1024);
    assert_value("mem.available", 680 * 1024);
    assert_value("mem.cache", 670 * 1024);
    write_arc(60);
    poll_memory("80");
    assert_value("mem.used", 920 * 1024);
    write_arc(64000); /* the host's, in a container */
    poll_memory("80");
    assert_value("mem.used", 920 * 1024);
}

static void test_paging_counters_that_come_late_or_not_at_all(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_start(NS_PER_S);
    g_autoptr(GString) text = g_string_new("pgfault 11\n");
    while (text->len < 20000)
        g_string_append(text, "thp_pswpin 5\n");
    machine_write("/proc/vmstat", "%soom_kill 2\n", text->str);
    machine_poll();
    assert_value("mem.page_faults", 10);
    assert_value("mem.oom_kills", 2);
    assert_gap("swap.in");
}

static void write_pressure(const char *path, uint32_t some_us, uint32_t full_us)
{
    machine_write(path,
                  "some avg10=9.00 avg60=9.00 avg300=9.00 total=%u\n"
                  "full avg10=9.00 avg60=9.00 avg300=9.00 total=%u\n",
                  some_us, full_us);
}

static void test_pressure(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_pressure("/proc/pressure/cpu", 0, 0);
    write_pressure("/proc/pressure/io", 1000, 1000);
    write_pressure("/proc/pressure/memory", 0, 0);
    machine_start(NS_PER_S);
    write_pressure("/proc/pressure/cpu", 1000900, 0);
    write_pressure("/proc/pressure/io", 501000, 126000);
    machine_poll();
    assert_value("pressure.cpu", 100);
    assert_value("pressure.io", 50);
    assert_value("pressure.io.full", 12.5);
    assert_value("pressure.memory", 0);
    assert_int_equal(machine_count_notices("", true), 0);

    machine_write("/proc/pressure/io", "some avg10=0.00\n");
    machine_poll();
    assert_null(machine_metric("pressure.io"));
    assert_int_equal(machine_count_notices("/proc/pressure/io", true), 1);
}

static void test_one_bad_pressure_file_or_line_spares_the_rest(G_GNUC_UNUSED void **state)
{
    machine_begin();
    write_pressure("/proc/pressure/io", 0, 0);
    machine_start(NS_PER_S);
    machine_write("/proc/pressure/io", "some avg10=0.00\nfull avg10=0.00 total=100000\n");
    machine_poll();
    assert_gap("pressure.io");
    assert_value("pressure.io.full", 10);
    assert_int_equal(machine_count_notices("/proc/pressure/cpu", true), 1);
}

static void test_what_is_missing_is_said_once_and_has_no_chart(G_GNUC_UNUSED void **state)
{
    machine_begin();
    assert_int_equal(unlink("/proc/diskstats"), 0);
    machine_write("/proc/vmstat", "nr_free_pages 5\n");
    machine_start(NS_PER_S);
    machine_poll();
    assert_int_equal(machine_count_notices("psi=1", false), 1);
    assert_int_equal(machine_count_notices("No sensors", false), 1);
    assert_int_equal(machine_count_notices("/proc/diskstats", true), 1);
    assert_int_equal(machine_count_notices("/proc/vmstat", true), 1);
    assert_null(machine_metric("pressure.cpu"));
    assert_null(machine_metric("disk.throughput"));
    assert_gap("mem.page_faults");
    assert_null(machine_metric("cpu.frequency"));
}

static void test_disks_are_counted_once(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write("/sys/class/block/sda1/partition", "1\n");
    machine_write("/sys/class/block/dm-0/slaves/sda1", "\n");
    const char *const names[] = {"sda", "sda1", "dm-0", "loop0", "cciss/c0d0"};
    g_autoptr(GString) idle = g_string_new("   7 1 loop1 0 0 0 0 0 0 0 0 0 0 0\n");
    g_autoptr(GString) busy = g_string_new(idle->str);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_string_append_printf(idle, "   8  %zu %s 0 0 0 0 0 0 0 0 0 0 0\n", i, names[i]);
        g_string_append_printf(busy, "   8  %zu %s 10 1 200 30 30 1 400 70 2 %zu 9 0 0 0 0\n", i,
                               names[i], 500 - 100 * i);
    }
    machine_write("/proc/diskstats", "%s", idle->str);
    machine_start(NS_PER_S);
    machine_write("/proc/diskstats", "%s", busy->str);
    machine_poll();
    assert_value("disk.sda.read", 200 * 512);
    assert_value("disk.sda.write", 400 * 512);
    assert_value("disk.sda.iops", 40);
    assert_value("disk.sda.latency", 2.5);
    assert_value("disk.dm-0.utilization", 30);
    assert_value("disk.throughput", 2 * 600 * 512);
    assert_value("disk.utilization", 50);
    assert_null(machine_metric("disk.sda1.read"));
    assert_null(machine_metric("disk.loop1.read"));
    machine_poll();
    assert_value("disk.sda.iops", 0);
    assert_gap("disk.sda.latency");
}

static void test_a_disk_leaves_and_returns(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write("/proc/diskstats", "8 0 sdb 5 0 50 0 0 0 0 0 0 4294967290 0\n");
    machine_start(NS_PER_S);
    machine_write("/proc/diskstats", "8 0 sdb 6 0 52 0 0 0 0 0 0 4 0\n"); /* its time wraps */
    machine_poll();
    assert_value("disk.sdb.read", 1024);
    assert_gap("disk.sdb.utilization");
    assert_gap("disk.utilization");
    machine_write("/proc/diskstats", "\n");
    machine_poll();
    assert_gap("disk.sdb.read");
    machine_write("/proc/diskstats", "8 0 sdb 900 0 90000 0 0 0 0 0 0 4 0\n");
    machine_poll();
    assert_gap("disk.sdb.read");
    machine_poll();
    assert_value("disk.sdb.read", 0);
}

/* Enough interfaces to fill several pages, and then the named ones, which all count alike. */
static void poll_interfaces(const char *names, uint32_t step)
{
    g_autoptr(GString) text = g_string_new("Inter-|   Receive |  Transmit\n face |bytes |bytes\n");
    for (uint32_t i = 0; i < 300; i++)
        g_string_append_printf(text, "veth%u: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n", i);
    g_auto(GStrv) list = g_strsplit(names, " ", 0);
    for (size_t i = 0; list[i] != NULL; i++)
        g_string_append_printf(text, "%6s:%u %u %u %u 0 0 0 0 %u %u %u %u 0 0 0 0\n", list[i],
                               1000 * step, 10 * step, step, 2 * step, 500 * step, 5 * step,
                               3 * step, 4 * step);
    machine_write("/proc/net/dev", "%s", text->str);
    machine_poll();
}

static void test_interfaces(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write("/sys/class/net/eth0/device", "\n");
    machine_start(NS_PER_S);
    poll_interfaces("lo eth0 eth0.7", 100);
    assert_gap("net.eth0.rx");
    poll_interfaces("lo eth0 eth0.7", 101);
    assert_value("net.eth0.rx", 1000);
    assert_value("net.eth0.7.tx", 500);
    assert_value("net.lo.packets", 15);
    assert_value("net.eth0.errors", 4);
    assert_value("net.eth0.drops", 6);
    assert_value("net.traffic", 1500);
    assert_null(machine_metric("net.veth7.rx"));

    poll_interfaces("lo eth0 eth0.7", 1);
    assert_gap("net.eth0.rx");
    assert_gap("net.traffic");
    poll_interfaces("lo eth0.7", 3); /* as in a container, no hardware is left */
    assert_gap("net.eth0.rx");
    assert_value("net.traffic", 3000);
}

static void test_a_slow_source_keeps_its_rate_right(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_start(10 * NS_PER_MS);
    for (uint32_t i = 1; i <= 20; i++) {
        machine_write("/proc/net/snmp",
                      "Ip: Forwarding\nIp: 1\nTcp: MaxConn RetransSegs InErrs\nTcp: -1 %u 7\n", i);
        machine_poll();
        if (i >= 5)
            assert_value("tcp.retransmits", 100);
    }
}

static void test_frequency_and_throttling(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write("/sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", "1000000\n");
    machine_write("/sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq", "<unknown>\n");
    machine_write("/sys/devices/system/cpu/cpu3/cpufreq/scaling_cur_freq", "3000000\n");
    machine_write("/sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count", "10\n");
    machine_write("/sys/devices/system/cpu/cpu1/thermal_throttle/core_throttle_count", "10\n");
    machine_start(2 * NS_PER_S);
    machine_write("/sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count", "16\n");
    machine_write("/sys/devices/system/cpu/cpu1/thermal_throttle/core_throttle_count", "16\n");
    machine_poll();
    assert_value("cpu.frequency", 2000);
    assert_value("cpu.frequency.max", 3000);
    assert_value("cpu.throttle.core", 3);
    assert_gap("cpu.throttle.package");
}

#define TEST(function) cmocka_unit_test_teardown(function, machine_end)

int main(void)
{
    machine_isolate();
    const struct CMUnitTest tests[] = {
        TEST(test_cpu_shares_count_guest_time_once),
        TEST(test_a_cpu_leaves_and_returns),
        TEST(test_cpu_time_that_falls_or_stands_still),
        TEST(test_a_faulty_kind_of_cpu_time_costs_only_its_chart),
        TEST(test_a_malformed_line_of_stat_costs_only_its_charts),
        TEST(test_scheduler),
        TEST(test_one_event_in_a_long_interval_is_not_rounded_away),
        TEST(test_memory_and_paging),
        TEST(test_available_memory_that_is_zero_or_wrong),
        TEST(test_the_arc_of_zfs_is_cache_down_to_its_minimum),
        TEST(test_paging_counters_that_come_late_or_not_at_all),
        TEST(test_pressure),
        TEST(test_one_bad_pressure_file_or_line_spares_the_rest),
        TEST(test_what_is_missing_is_said_once_and_has_no_chart),
        TEST(test_disks_are_counted_once),
        TEST(test_a_disk_leaves_and_returns),
        TEST(test_interfaces),
        TEST(test_a_slow_source_keeps_its_rate_right),
        TEST(test_frequency_and_throttling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

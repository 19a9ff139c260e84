/* The totals of disks and interfaces count each byte once, and outlast one device's fault. */
#include <math.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/base/clock.h"
#include "machine.h"

typedef struct {
    const char *name;
    uint32_t per_s; /* sectors written, or bytes received */
} Rate;

#define RATES(...) ((const Rate[]){__VA_ARGS__, {NULL, 0}})

/* Each of these polls an empty file first, so that the devices are new. */
static double disk_total(const Rate *rates)
{
    for (uint32_t second = 0; second <= 2; second++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (const Rate *rate = rates; second > 0 && rate->name != NULL; rate++)
            g_string_append_printf(text, " 8 0 %s 0 0 0 0 %u 0 %u 0 0 0 0\n", rate->name,
                                   rate->per_s, second * rate->per_s);
        machine_write("/proc/diskstats", "%s", text->str);
        machine_poll();
    }
    return machine_value("disk.throughput") / 512;
}

static void poll_interfaces(const Rate *rates, uint32_t from_s, uint32_t to_s)
{
    for (uint32_t second = from_s; second <= to_s; second++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (const Rate *rate = rates; second > 0 && rate->name != NULL; rate++)
            g_string_append_printf(text, "%s: %u 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n", rate->name,
                                   second * rate->per_s);
        machine_write("/proc/net/dev", "%s", text->str);
        machine_poll();
    }
}

static double net_total(const Rate *rates)
{
    poll_interfaces(rates, 0, 2);
    return machine_value("net.traffic");
}

static void write_interface(const char *name, const char *file, const char *text)
{
    g_autofree char *path = g_strdup_printf("/sys/class/net/%s/%s", name, file);
    machine_write(path, "%s\n", text);
}

/* Links two interfaces as the kernel does. */
static void stack(const char *upper, const char *lower, bool as_master)
{
    g_autofree char *up = g_strconcat("upper_", upper, NULL);
    g_autofree char *down = g_strconcat("lower_", lower, NULL);
    write_interface(lower, up, "");
    write_interface(upper, down, "");
    g_autofree char *target = g_strconcat("../", upper, NULL);
    g_autofree char *master = g_strdup_printf("/sys/class/net/%s/master", lower);
    assert_true(!as_master || symlink(target, master) == 0);
}

static void begin(void)
{
    machine_begin();
    machine_start(NS_PER_S);
}

static void test_nvme_multipath(G_GNUC_UNUSED void **state)
{
    begin();
    assert_true(disk_total(RATES({"nvme0n1", 70}, {"nvme0c0n1", 30}, {"nvme0c1n1", 40},
                                 {"nvme0n10", 5})) == 75);
    assert_true(disk_total(RATES({"nvme1c1n2", 30}, {"nvme1n2", 0})) == 30); /* before Linux 6.2 */
    assert_true(disk_total(RATES({"nvme1c1n2", 0}, {"nvme1n2", 30})) == 30); /* iostats is off */
}

static void test_layers_and_partitions_even_without_sysfs(G_GNUC_UNUSED void **state)
{
    begin();
    machine_write("/sys/class/block/vendor0/slaves/sda", "\n");
    assert_true(disk_total(RATES({"sda", 1}, {"sda1", 1000}, {"sdaa", 2}, {"nvme0n1", 4},
                                 {"nvme0n1p2", 1000}, {"rbd0", 8}, {"md127", 1000}, {"dm-3", 1000},
                                 {"loop0", 1000}, {"bcache0", 1000}, {"drbd1", 1000},
                                 {"zd16", 1000}, {"zram0", 1000}, {"vendor0", 1000})) == 15);
    assert_value("disk.zd16.write", 1000 * 512);
}

static void test_a_faulty_disk_leaves_the_total_to_the_others(G_GNUC_UNUSED void **state)
{
    begin();
    static const char *const faults[] = {
        "0 0 0 0 9 0 900 0 0 50 0",
        "0 0 0 0 1 0 8 0 0 1 0",
        "0 0 0 0 1 0 9000000000000 0 0 4000000000 0",
        "0 0 0 0 1 0 -8 0 0 1 0",
        "0 0 0 0 1 0 99999999999999999999999 0 0 1 0",
        "0 0 0",
        "junk",
    };
    for (uint32_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        machine_write("/proc/diskstats", "8 0 sda %s\n8 16 sdb 0 0 0 0 1 0 %u 0 0 %u 0\n",
                      faults[i], 10 * i, 200 * i);
        machine_poll();
        assert_gap("disk.sda.write");
        if (i > 0) {
            assert_value("disk.throughput", 10 * 512);
            assert_value("disk.utilization", 20);
        }
    }
}

static void test_a_faulty_interface_leaves_the_total_to_the_others(G_GNUC_UNUSED void **state)
{
    begin();
    static const char *const faults[] = {"900", "8", "18446744073709551615", "x"};
    for (uint32_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        machine_write("/proc/net/dev",
                      "eth0: %s 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n"
                      "eth1: %u 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
                      faults[i], 10 * i);
        machine_poll();
        assert_gap("net.eth0.rx");
        if (i > 0)
            assert_value("net.traffic", 10);
    }
}

static void test_a_host_counts_its_hardware(G_GNUC_UNUSED void **state)
{
    begin();
    write_interface("eno1", "device", "");
    write_interface("eno2", "device", "");
    stack("bond0", "eno1", true);
    stack("bond0", "eno2", true);
    stack("bond0.7", "bond0", false);
    stack("br0", "bond0.7", true);
    stack("br0", "veth1", true);
    write_interface("wg0", "type", "65534");
    assert_true(net_total(RATES({"lo", 500}, {"bond0", 30}, {"eno1", 10}, {"eno2", 20},
                                {"bond0.7", 30}, {"br0", 30}, {"veth1", 30}, {"wg0", 25})) == 30);
}

static void test_azure_counts_its_virtual_function_once(G_GNUC_UNUSED void **state)
{
    begin();
    write_interface("eth0", "device", "");
    write_interface("enP1s1", "device", "");
    const Rate *rates = RATES({"eth0", 100}, {"enP1s1", 90});
    poll_interfaces(rates, 1, 1);
    stack("eth0", "enP1s1", true); /* after a migration, it is added first and tied later */
    poll_interfaces(rates, 2, 7);
    assert_value("net.traffic", 100);
    assert_value("net.enP1s1.rx", 90);
}

static void test_the_ports_of_a_switch_are_counted_on_its_conduit(G_GNUC_UNUSED void **state)
{
    begin();
    write_interface("eth0", "device", "");
    write_interface("lan1", "device", "");
    write_interface("lan1", "uevent", "DEVTYPE=dsa\nINTERFACE=lan1");
    stack("lan1", "eth0", false);
    assert_true(net_total(RATES({"eth0", 104}, {"lan1", 100})) == 104);
}

static void test_a_container_counts_its_way_out(G_GNUC_UNUSED void **state)
{
    begin();
    write_interface("wg0", "type", "65534");
    write_interface("tap0", "tun_flags", "0x1002");
    write_interface("vxlan0", "uevent", "DEVTYPE=vxlan");
    stack("eth0.7", "eth0", false);
    stack("docker0", "veth1", true);
    assert_true(
        net_total(RATES({"lo", 500}, {"eth0", 100}, {"eth1", 3}, {"eth0.7", 90}, {"wg0", 80},
                        {"tap0", 70}, {"vxlan0", 60}, {"docker0", 50}, {"veth1", 50})) == 103);
    assert_true(net_total(RATES({"docker0", 45}, {"veth1", 50})) == 50);
    assert_true(net_total(RATES({"lo", 500}, {"tap0", 70})) == 70);
    assert_true(net_total(RATES({"lo", 500})) == 0);
}

#define TEST(function) cmocka_unit_test_teardown(function, machine_end)

int main(void)
{
    machine_isolate();
    const struct CMUnitTest tests[] = {
        TEST(test_nvme_multipath),
        TEST(test_layers_and_partitions_even_without_sysfs),
        TEST(test_a_faulty_disk_leaves_the_total_to_the_others),
        TEST(test_a_faulty_interface_leaves_the_total_to_the_others),
        TEST(test_a_host_counts_its_hardware),
        TEST(test_azure_counts_its_virtual_function_once),
        TEST(test_the_ports_of_a_switch_are_counted_on_its_conduit),
        TEST(test_a_container_counts_its_way_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

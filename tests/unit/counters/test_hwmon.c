#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "counters/devices/hwmon.h"
#include "drilltop/base/clock.h"
#include "machine.h"

#define CHIP "/sys/class/hwmon/hwmon0/"
#define NAME "sensor.board-virtual-0."

/* Sensors answer in their own time. NaN waits for a gap in a metric that is listed. */
static void await_value(const char *name, double expected)
{
    for (int tries = 0; tries < 2000; tries++) {
        machine_poll();
        const double value = machine_value(name);
        if (isnan(expected) ? isnan(value) && machine_metric(name) != NULL
                            : fabs(value - expected) < 1e-6)
            return;
        g_usleep(10000);
    }
    fail_msg("%s is %g, not %g", name, machine_value(name), expected);
}

static void begin_board(void)
{
    machine_begin();
    machine_write(CHIP "name", "board\n");
}

static void test_every_kind_with_its_limits(G_GNUC_UNUSED void **state)
{
    begin_board();
    machine_write(CHIP "temp1_input", "-5500\n");
    machine_write(CHIP "temp1_label", "Core 0.1\n");
    machine_write(CHIP "temp1_max", "80000\n");
    machine_write(CHIP "temp1_crit", "95000\n");
    machine_write(CHIP "fan1_input", "0\n");
    machine_write(CHIP "fan1_min", "0\n");
    machine_write(CHIP "in0_input", "1212\n");
    machine_write(CHIP "in0_min", "1100\n");
    machine_write(CHIP "curr1_input", "2500\n");
    machine_write(CHIP "power1_average", "45250000\n");
    machine_start(NS_PER_S);
    await_value(NAME "Core_0_1", -5.5);
    await_value(NAME "fan1", 0);
    await_value(NAME "in0", 1.212);
    await_value(NAME "curr1", 2.5);
    await_value(NAME "power1", 45.25);

    const Metric *temperature = machine_metric(NAME "Core_0_1");
    assert_int_equal(temperature->unit, UNIT_CELSIUS);
    assert_true(temperature->low == 0 && temperature->high == 80 && temperature->critical == 95);
    assert_true(machine_metric(NAME "in0")->low == 1.1);
    assert_int_equal(machine_metric(NAME "power1")->unit, UNIT_WATTS);
    assert_int_equal(machine_count_notices("sensor", false), 0);
}

static void test_colliding_names_are_told_apart(G_GNUC_UNUSED void **state)
{
    begin_board();
    machine_write(CHIP "temp1_input", "1000\n");
    machine_write(CHIP "temp1_label", "DIMM\n");
    machine_write(CHIP "temp2_input", "2000\n");
    machine_write(CHIP "temp2_label", "DIMM\n");
    machine_write("/sys/class/hwmon/hwmon10/name", "board\n");
    machine_write("/sys/class/hwmon/hwmon10/temp1_input", "10000\n");
    machine_write("/sys/class/hwmon/hwmon9/name", "board\n");
    machine_write("/sys/class/hwmon/hwmon9/temp1_input", "9000\n");
    machine_start(NS_PER_S);
    await_value(NAME "DIMM", 1);
    await_value(NAME "DIMM-2", 2);
    await_value("sensor.board-virtual-0-2.temp1", 9);
    await_value("sensor.board-virtual-0-3.temp1", 10);
}

static void test_a_failing_or_faulty_sensor_is_a_gap(G_GNUC_UNUSED void **state)
{
    begin_board();
    machine_write(CHIP "temp1_input", "junk\n");
    machine_write(CHIP "temp2_input", "127000\n");
    machine_write(CHIP "temp2_fault", "1\n");
    machine_write(CHIP "temp3_input", "30000\n");
    machine_start(NS_PER_S);
    await_value(NAME "temp3", 30);
    await_value(NAME "temp1", NAN);
    await_value(NAME "temp2", NAN);
    machine_write(CHIP "temp1_input", "41000\n");
    await_value(NAME "temp1", 41);
}

static void test_a_hang_stops_no_other_sensor_of_the_chip(G_GNUC_UNUSED void **state)
{
    begin_board();
    machine_write(CHIP "temp1_input", "10000\n");
    machine_write(CHIP "temp2_input", "20000\n");
    machine_start(NS_PER_S);
    await_value(NAME "temp1", 10);

    /* Reading a FIFO that is held open and empty blocks. */
    assert_int_equal(mkfifo(CHIP "pipe", 0644), 0);
    const int fd = open(CHIP "pipe", O_RDWR | O_CLOEXEC);
    assert_int_equal(rename(CHIP "pipe", CHIP "temp1_input"), 0);
    await_value(NAME "temp1", NAN);
    machine_write(CHIP "temp2_input", "25000\n");
    await_value(NAME "temp2", 25);
    assert_gap(NAME "temp1");
    assert_int_equal(machine_count_notices("temp1 is slow", true), 1);

    assert_int_equal(unlink(CHIP "temp1_input"), 0);
    machine_write(CHIP "temp1_input", "11000\n");
    close(fd);
    await_value(NAME "temp1", 11);
}

/* The sensors without the threads that read them. The caller closes them. */
static GPtrArray *open_sensors(void)
{
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *sensors = hwmon_open(&(SourceContext){.interval_ns = NS_PER_S, .notices = notices});
    assert_non_null(sensors);
    return sensors;
}

static void test_a_power_meter_that_fails_is_asked_ever_less(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write(CHIP "name", "power_meter\n");
    machine_write(CHIP "power1_average", "0\n");
    GPtrArray *sensors = open_sensors();
    Sensor *meter = sensors->pdata[0];
    static const uint64_t periods_s[] = {60, 360, 2160, 3600, 3600};
    for (size_t i = 0; i < G_N_ELEMENTS(periods_s); i++) {
        assert_true(isnan(hwmon_read(meter)));
        assert_int_equal(meter->period_ns, periods_s[i] * NS_PER_S);
    }
    machine_write(CHIP "power1_average", "150000000\n");
    assert_true(hwmon_read(meter) == 150);
    assert_int_equal(meter->period_ns, 10 * NS_PER_S);
    hwmon_close(sensors);
}

/* Gives the chip a device on a bus, as libsensors expects it. */
static void begin_device(const char *driver, const char *bus, const char *address)
{
    machine_begin();
    machine_write(CHIP "name", "%s\n", driver);
    machine_write(CHIP "temp1_input", "30000\n");
    g_autofree char *device = g_strconcat("/sys/devices/", address, NULL);
    g_autofree char *subsystem = g_strconcat("/sys/devices/", bus, NULL);
    assert_int_equal(mkdir(device, 0755) | mkdir(subsystem, 0755), 0);
    assert_int_equal(symlink(device, CHIP "device"), 0);
    assert_int_equal(symlink(subsystem, CHIP "device/subsystem"), 0);
}

static void test_a_spinning_drive_is_read_only_after_io(G_GNUC_UNUSED void **state)
{
    begin_device("drivetemp", "scsi", "1:0:0:0");
    machine_write(CHIP "device/block/sda/queue/rotational", "1\n");
    machine_write(CHIP "device/block/sda/stat", "  5 0 40 1 0 0 0 0 0 1 1\n");
    GPtrArray *sensors = open_sensors();
    assert_true(hwmon_is_asleep(sensors->pdata[0]));
    assert_true(hwmon_is_asleep(sensors->pdata[0]));
    machine_write(CHIP "device/block/sda/stat", "  5 0 40 1 1 0 8 0 0 1 1\n");
    assert_false(hwmon_is_asleep(sensors->pdata[0]));
    assert_true(hwmon_is_asleep(sensors->pdata[0]));
    machine_write(CHIP "device/block/sda/queue/rotational", "0\n");
    assert_false(hwmon_is_asleep(sensors->pdata[0]));
    hwmon_close(sensors);
}

static void test_a_gpu_may_fall_asleep_and_stay_so(G_GNUC_UNUSED void **state)
{
    begin_device("amdgpu", "pci", "0000:03:00.0");
    machine_write(CHIP "device/power/control", "auto\n");
    machine_write(CHIP "device/power/autosuspend_delay_ms", "5000\n");
    machine_write(CHIP "device/power/runtime_status", "active\n");
    GPtrArray *sensors = open_sensors();
    Sensor *sensor = sensors->pdata[0];
    assert_int_equal(sensor->period_ns, 10 * NS_PER_S);
    assert_false(hwmon_is_asleep(sensor));
    machine_write(CHIP "device/power/runtime_status", "suspended\n");
    assert_true(hwmon_is_asleep(sensor));
    hwmon_close(sensors);
}

static void test_the_temperature_of_an_isolated_core_is_not_read(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write("/sys/devices/system/cpu/nohz_full", "2-3\n");
    machine_write("/sys/devices/system/cpu/cpu2/topology/core_id", "4\n");
    machine_write("/sys/devices/system/cpu/cpu2/topology/core_siblings_list", "2-3\n");
    machine_write("/sys/devices/system/cpu/cpu2/topology/physical_package_id", "1\n");
    machine_write(CHIP "name", "coretemp\n");
    static const char *const labels[] = {"Package id 0", "Package id 1", "Core 4", "Core 0"};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        g_autofree char *input = g_strdup_printf(CHIP "temp%zu_input", i + 1);
        g_autofree char *label = g_strdup_printf(CHIP "temp%zu_label", i + 1);
        machine_write(input, "30000\n");
        machine_write(label, "%s\n", labels[i]);
    }
    GPtrArray *sensors = open_sensors();
    assert_int_equal(sensors->len, 2);
    assert_true(g_str_has_suffix(((Sensor *)sensors->pdata[0])->metric->name, "Package_id_0"));
    assert_true(g_str_has_suffix(((Sensor *)sensors->pdata[1])->metric->name, "Core_0"));
    hwmon_close(sensors);
}

#define TEST(function) cmocka_unit_test_teardown(function, machine_end)

int main(void)
{
    machine_isolate();
    const struct CMUnitTest tests[] = {
        TEST(test_every_kind_with_its_limits),
        TEST(test_colliding_names_are_told_apart),
        TEST(test_a_failing_or_faulty_sensor_is_a_gap),
        TEST(test_a_hang_stops_no_other_sensor_of_the_chip),
        TEST(test_a_power_meter_that_fails_is_asked_ever_less),
        TEST(test_a_spinning_drive_is_read_only_after_io),
        TEST(test_a_gpu_may_fall_asleep_and_stay_so),
        TEST(test_the_temperature_of_an_isolated_core_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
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

#define TEST(function) cmocka_unit_test_teardown(function, machine_end)

int main(void)
{
    machine_isolate();
    const struct CMUnitTest tests[] = {
        TEST(test_every_kind_with_its_limits),
        TEST(test_colliding_names_are_told_apart),
        TEST(test_a_failing_or_faulty_sensor_is_a_gap),
        TEST(test_a_hang_stops_no_other_sensor_of_the_chip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

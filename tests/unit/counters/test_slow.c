/* Files that are slow or hang. A FIFO stands in for one: a read waits until the test ends it. */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/base/clock.h"
#include "machine.h"

#define CPUS "/sys/devices/system/cpu/"
#define FREQUENCY(cpu) CPUS "cpu" #cpu "/cpufreq/scaling_cur_freq"
#define INTERVAL_NS (250 * NS_PER_MS)

/* Returns the descriptor for finish_read(). */
static int make_hang(const char *path)
{
    machine_write(path, "\n");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkfifo(path, 0644), 0);
    return open(path, O_RDWR | O_CLOEXEC);
}

/* Gives the waiting read its text, and leaves an ordinary file with the same. */
static void finish_read(int fd, const char *path, const char *text)
{
    assert_int_equal(unlink(path), 0);
    machine_write(path, "%s", text);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

static void await_value(const char *name, double expected)
{
    for (int tries = 0; tries < 2000 && machine_value(name) != expected; tries++) {
        g_usleep(5000);
        machine_poll();
    }
    assert_value(name, expected);
}

static void assert_memory_is_read(uint32_t dirty_kib)
{
    machine_write("/proc/meminfo", "MemTotal: 1000 kB\nDirty: %u kB\n", dirty_kib);
    machine_poll();
    assert_value("mem.dirty", dirty_kib * 1024);
}

static void test_a_file_that_hangs_costs_only_its_source(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write(FREQUENCY(0), "1000000\n");
    machine_write(CPUS "cpu0/thermal_throttle/core_throttle_count", "1\n");
    machine_start(INTERVAL_NS);
    assert_value("cpu.frequency", 1000);

    const int fd = make_hang(FREQUENCY(0));
    for (uint32_t i = 1; machine_count_notices("\"frequency\" are slow", true) == 0; i++) {
        assert_in_range(i, 1, 500);
        assert_memory_is_read(i);
        g_usleep(50000);
    }
    assert_gap("cpu.frequency");
    assert_value("cpu.throttle.core", 0); /* which is polled after it */
    finish_read(fd, FREQUENCY(0), "2000000\n");
    await_value("cpu.frequency", 2000);
}

static void test_files_that_hang_from_the_start(G_GNUC_UNUSED void **state)
{
    machine_begin();
    const int paging_fd = make_hang("/proc/vmstat");
    const int frequency_fd = make_hang(FREQUENCY(0));
    machine_start(INTERVAL_NS);
    assert_non_null(machine_metric("cpu.frequency")); /* so that a trigger may name it */
    assert_memory_is_read(5);
    assert_gap("mem.page_faults");
    finish_read(paging_fd, "/proc/vmstat", "pgfault 1\n");
    finish_read(frequency_fd, FREQUENCY(0), "2000000\n");
    await_value("mem.page_faults", 0);
    await_value("cpu.frequency", 2000);
}

static void test_a_source_that_stays_slow_is_charted_late(G_GNUC_UNUSED void **state)
{
    machine_begin();
    int fd = make_hang(FREQUENCY(0));
    machine_start(NS_PER_S / 2);
    for (uint32_t mhz = 1; mhz <= 4; mhz++) {
        /* Each read lasts until here, and the next finds a new FIFO. */
        g_usleep(120000);
        const int next_fd = make_hang(CPUS "next");
        assert_int_equal(rename(CPUS "next", FREQUENCY(0)), 0);
        dprintf(fd, "%u000\n", mhz);
        close(fd);
        fd = next_fd;
        await_value("cpu.frequency", mhz);
        machine_poll();
        machine_poll();
        assert_value("cpu.frequency", mhz);
    }
    finish_read(fd, FREQUENCY(0), "9000\n");
    await_value("cpu.frequency", 9);
}

static void test_isolated_cpus_and_absurd_frequencies_are_left_out(G_GNUC_UNUSED void **state)
{
    machine_begin();
    machine_write(CPUS "nohz_full", "1\n");
    machine_write(CPUS "isolated", "2\n");
    machine_write(FREQUENCY(0), "1000000\n");
    machine_write(FREQUENCY(1), "3000000\n");
    machine_write(FREQUENCY(2), "3000000\n");
    machine_write(FREQUENCY(3), "4294967295\n");
    machine_start(NS_PER_S);
    assert_value("cpu.frequency.max", 1000);
    assert_int_equal(machine_count_notices("isolated CPUs", false), 1);
}

#define TEST(function) cmocka_unit_test_teardown(function, machine_end)

int main(void)
{
    machine_isolate();
    const struct CMUnitTest tests[] = {
        TEST(test_a_file_that_hangs_costs_only_its_source),
        TEST(test_files_that_hang_from_the_start),
        TEST(test_a_source_that_stays_slow_is_charted_late),
        TEST(test_isolated_cpus_and_absurd_frequencies_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

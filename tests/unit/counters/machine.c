#include "machine.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/base/clock.h"

static const char *const covered[] = {"/proc", "/sys/class", "/sys/devices", "/sys/fs"};

static struct {
    bool isolated;
    Counters *counters;
    uint64_t interval_ns;
    uint64_t now_ns;
    const Reading *readings;
    size_t count;
} machine;

static bool map_id(const char *path, const char *text)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) > 0 && close(fd) == 0;
}

void machine_isolate(void)
{
    g_autofree char *user = g_strdup_printf("0 %u 1", geteuid());
    g_autofree char *group = g_strdup_printf("0 %u 1", getegid());
    const bool unshared =
        unshare(CLONE_NEWNS) == 0 ||
        (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && map_id("/proc/self/setgroups", "deny") &&
         map_id("/proc/self/uid_map", user) && map_id("/proc/self/gid_map", group));
    machine.isolated = unshared && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

void machine_begin(void)
{
    if (!machine.isolated) {
        print_message("skipped: this needs a mount namespace\n");
        skip();
    }
    for (size_t i = 0; i < G_N_ELEMENTS(covered); i++)
        assert_int_equal(mount("none", covered[i], "tmpfs", 0, NULL), 0);
    machine_write("/sys/devices/system/cpu/possible", "0-3\n");
    machine_write("/proc/stat", "cpu 1 1 1 1 1 1 1 1 0 0\nintr 1\n");
    machine_write("/proc/cpuinfo", "\n");
    machine_write("/proc/loadavg", "0.00 0.00 0.00 1/1 1\n");
    machine_write("/proc/meminfo", "MemTotal: 1 kB\n");
    machine_write("/proc/vmstat", "pswpin 0\npswpout 0\npgfault 1\npgmajfault 0\noom_kill 0\n");
    machine_write("/proc/diskstats", "\n");
    machine_write("/proc/net/dev", "\n");
    machine_write("/proc/net/snmp", "Tcp: RetransSegs\nTcp: 0\n");
    assert_int_equal(g_mkdir_with_parents("/sys/class/hwmon", 0755), 0);
}

int machine_end(G_GNUC_UNUSED void **state)
{
    g_clear_pointer(&machine.counters, counters_free);
    for (size_t i = 0; machine.isolated && i < G_N_ELEMENTS(covered); i++)
        umount2(covered[i], MNT_DETACH);
    return 0;
}

void machine_write(const char *path, const char *format, ...)
{
    g_autofree char *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0755), 0);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    assert_int_equal(fclose(file), 0);
}

void machine_start(uint64_t interval_ns)
{
    machine.counters = counters_new(interval_ns, false);
    machine.interval_ns = interval_ns;
    /* A poll is never timed before the real clock, so the made-up one runs ahead of it. */
    machine.now_ns = clock_now_ns() + 3600 * NS_PER_S;
    machine_poll();
}

void machine_poll(void)
{
    machine.now_ns += machine.interval_ns;
    machine.readings = counters_poll(machine.counters, machine.now_ns, &machine.count);
}

static Reading find_reading(const char *name)
{
    for (size_t i = 0; i < machine.count; i++)
        if (strcmp(machine.readings[i].metric->name, name) == 0)
            return machine.readings[i];
    return (Reading){NULL, NAN};
}

const Metric *machine_metric(const char *name)
{
    return find_reading(name).metric;
}

double machine_value(const char *name)
{
    return find_reading(name).value;
}

uint32_t machine_count_notices(const char *part, bool warning)
{
    uint32_t count = 0;
    const Notice *notice;
    for (uint32_t i = 0; (notice = counters_notice(machine.counters, i)) != NULL; i++)
        count += strstr(notice->text, part) != NULL && notice->warning == warning;
    return count;
}

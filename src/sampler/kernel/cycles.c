#include "cycles.h"

#include <string.h>
#include <unistd.h>

#include "access.h"
#include "drilltop/sampler/sysfs.h"

#define CALIBRATION_NS (300 * NS_PER_US)
#define SLOWEST_CPU_HZ (500 * UINT64_C(1000000))

/* 0 for a counter that opens and runs but stands still, as under some hypervisors. */
static uint64_t measure_cycles_hz(void)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_CPU_CYCLES,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    const int fd = access_open_event(&attr, TARGET_THREAD(0), ANY_CPU);
    if (fd < 0)
        return SLOWEST_CPU_HZ;
    /* The best of several tries, since a hypervisor or an interrupt can spoil any one. */
    uint64_t best_hz = 0;
    uint64_t before[2] = {0};
    for (int i = 0; i < 8; i++) {
        for (const uint64_t end_ns = clock_now_ns() + CALIBRATION_NS; clock_now_ns() < end_ns;)
            for (volatile int spin = 0; spin < 5000; spin++)
                continue;
        uint64_t after[2];
        if (read(fd, after, sizeof after) != sizeof after)
            break;
        if (after[1] > before[1])
            best_hz = MAX(best_hz, (after[0] - before[0]) * NS_PER_S / (after[1] - before[1]));
        memcpy(before, after, sizeof before);
    }
    close(fd);
    return before[0] == 0 && before[1] > 0 ? 0 : MAX(best_hz, SLOWEST_CPU_HZ);
}

uint64_t cycles_top_hz(uint32_t cpu)
{
    const int64_t khz =
        sysfs_number(0, "/sys/devices/system/cpu/cpu%u/cpufreq/cpuinfo_max_freq", cpu);
    return khz > 0 ? (uint64_t)khz * 1000 : measure_cycles_hz();
}

#include "process_stats.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The kernel's CPUCLOCK_SCHED, in the low bits of a clock id. */
#define SCHEDULER_CLOCK 2

static const struct {
    const char *label;
    UsageAmount amount;
} IO_FIELDS[IO_FIELD_COUNT] = {
    {"\nread_bytes:", AMOUNT_READ_BYTES},
    {"\nwrite_bytes:", AMOUNT_WRITTEN_BYTES},
    {"\ncancelled_write_bytes:", AMOUNT_CANCELLED_BYTES},
};

bool process_cpu_time(int32_t pid, uint64_t *cpu_ns)
{
    /* What clock_getcpuclockid() gives, without the system call that it spends on a check. */
    const clockid_t clock = (clockid_t)(~(uint32_t)pid << 3 | SCHEDULER_CLOCK);
    struct timespec used;
    if (clock_gettime(clock, &used) != 0)
        return false;
    *cpu_ns = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
    return true;
}

static int open_file(int32_t pid, const char *file)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Opens the file for this one read, unless there is a `held_fd`. */
static ssize_t read_file(int held_fd, int32_t pid, const char *file, char *text, size_t size_bytes)
{
    const int fd = held_fd >= 0 ? held_fd : open_file(pid, file);
    if (fd < 0)
        return -1;
    const ssize_t length = pread(fd, text, size_bytes - 1, 0);
    if (held_fd < 0)
        close(fd);
    text[MAX(length, 0)] = '\0';
    return length;
}

ssize_t process_file(int32_t pid, const char *file, char *text, size_t size_bytes)
{
    return read_file(-1, pid, file, text, size_bytes);
}

void process_stats_hold(ProcessStats *stats, int32_t pid)
{
    stats->held = true;
    stats->stat_fd = open_file(pid, "stat");
    stats->io_fd = open_file(pid, "io");
}

void process_stats_release(ProcessStats *stats)
{
    if (stats->held && stats->stat_fd >= 0)
        close(stats->stat_fd);
    if (stats->held && stats->io_fd >= 0)
        close(stats->io_fd);
    stats->held = false;
}

bool process_user(int32_t pid, uint32_t *uid)
{
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d", pid);
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *uid = status.st_uid;
    return true;
}

static bool add_io(int held_fd, int32_t pid, const char *file, uint64_t bytes[IO_FIELD_COUNT])
{
    char text[512];
    if (read_file(held_fd, pid, file, text, sizeof text) <= 0)
        return false;
    for (size_t i = 0; i < IO_FIELD_COUNT; i++) {
        const char *line = strstr(text, IO_FIELDS[i].label);
        bytes[i] += line != NULL ? strtoull(line + strlen(IO_FIELDS[i].label), NULL, 10) : 0;
    }
    return true;
}

static void add_threads_io(int32_t pid, uint64_t bytes[IO_FIELD_COUNT])
{
    g_autoptr(GArray) tids = procfs_threads("/proc", pid);
    for (guint i = 0; i < tids->len; i++) {
        char file[32];
        g_snprintf(file, sizeof file, "task/%d/io", g_array_index(tids, int32_t, i));
        add_io(-1, pid, file, bytes);
    }
}

static uint64_t rise(uint64_t before, uint64_t after)
{
    return after - MIN(before, after);
}

/* /proc/PID/io takes in the I/O of each child that is waited for. The threads' files do not. */
static void count_io(ProcessStats *stats, int32_t pid, const uint64_t whole[IO_FIELD_COUNT],
                     bool by_thread)
{
    if (memcmp(whole, stats->whole_io, sizeof stats->whole_io) == 0)
        return;
    uint64_t threads[IO_FIELD_COUNT] = {0};
    if (by_thread)
        add_threads_io(pid, threads);
    for (size_t i = 0; i < IO_FIELD_COUNT; i++) {
        const uint64_t whole_rise = rise(stats->whole_io[i], whole[i]);
        if (!by_thread)
            threads[i] = stats->threads_io[i] + whole_rise;
        stats->totals[IO_FIELDS[i].amount] += rise(stats->threads_io[i], threads[i]);
        stats->threads_io[i] = threads[i];
        stats->whole_io[i] = whole[i];
    }
}

bool process_stats_read(ProcessStats *stats, int32_t pid)
{
    /* The stat file is read last: its start time shows that the others were this process's. */
    uint64_t cpu_ns = 0;
    if (!process_cpu_time(pid, &cpu_ns))
        return false;
    uint64_t io[IO_FIELD_COUNT] = {0};
    const bool has_io = add_io(stats->held ? stats->io_fd : -1, pid, "io", io);
    char text[1024];
    ProcStat stat;
    const bool first = stats->stat.threads == 0;
    if (read_file(stats->held ? stats->stat_fd : -1, pid, "stat", text, sizeof text) <= 0 ||
        !procfs_parse_stat(text, &stat) || stat.threads == 0 ||
        (!first && stat.start_ticks != stats->stat.start_ticks) ||
        cpu_ns < stats->totals[AMOUNT_CPU_NS])
        return false;

    /* A kernel worker's name ends in its latest job, which would make a new task each time. */
    if (stat.kernel_thread && g_str_has_prefix(stat.name, "kworker/"))
        stat.name[strcspn(stat.name, "+-")] = '\0';
    if (!first) {
        stat.start_ns = stats->stat.start_ns; /* a suspend would move it */
        /* Once the first thread has exited, the file no longer tells. */
        stat.rss_bytes = stat.exiting ? stats->stat.rss_bytes : stat.rss_bytes;
    }
    const bool reaped = stat.child_faults != stats->stat.child_faults;
    stats->stat = stat;
    uint64_t *totals = stats->totals;
    totals[AMOUNT_CPU_NS] = cpu_ns;
    totals[AMOUNT_MINOR_FAULTS] = MAX(totals[AMOUNT_MINOR_FAULTS], stat.minor_faults);
    totals[AMOUNT_MAJOR_FAULTS] = MAX(totals[AMOUNT_MAJOR_FAULTS], stat.major_faults);
    /* A child that was waited for between the two files shows in `io` only the next time. */
    if (has_io)
        count_io(stats, pid, io, reaped || stats->just_reaped);
    stats->just_reaped = reaped;
    if (first || !stat.exiting)
        stats->io_denied = !has_io;
    return true;
}

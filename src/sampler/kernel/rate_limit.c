#include "rate_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "drilltop/sampler/sysfs.h"

#define LIMIT_PATH "/proc/sys/kernel/perf_event_max_sample_rate"
#define LOG_RECORD_BYTES 8192

RateLimit rate_limit_save(void)
{
    const int64_t rate_hz = sysfs_number(0, LIMIT_PATH);
    const int log_fd = rate_hz > 0 ? open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (log_fd >= 0)
        lseek(log_fd, 0, SEEK_END);
    return (RateLimit){rate_hz, log_fd};
}

/* Only the log shows whether the kernel changed it. An administrator's change has to stay. */
static bool kernel_lowered_it(int log_fd)
{
    char record[LOG_RECORD_BYTES];
    for (;;) {
        const ssize_t size = read(log_fd, record, sizeof record - 1);
        if (size < 0 && errno == EPIPE) /* older records were overwritten */
            continue;
        if (size <= 0)
            return false;
        record[size] = '\0';
        if (strstr(record, "lowering kernel.perf_event_max_sample_rate") != NULL)
            return true;
    }
}

static bool write_limit(int64_t rate_hz)
{
    const int fd = open(LIMIT_PATH, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool written = dprintf(fd, "%" G_GINT64_FORMAT "\n", rate_hz) > 0;
    close(fd);
    return written;
}

void rate_limit_restore(RateLimit *saved, const Notifier *notifier)
{
    const int64_t rate_hz = sysfs_number(INT64_MAX, LIMIT_PATH);
    if (rate_hz < saved->rate_hz) {
        if (kernel_lowered_it(saved->log_fd) && write_limit(saved->rate_hz))
            notify(notifier, false,
                   "The kernel lowered its limit on sampling to %" G_GINT64_FORMAT
                   " Hz during the run; it is back at %" G_GINT64_FORMAT,
                   rate_hz, saved->rate_hz);
        else
            notify(notifier, true,
                   "The kernel's limit on sampling fell to %" G_GINT64_FORMAT
                   " Hz during the run; to put it back: "
                   "sudo sysctl kernel.perf_event_max_sample_rate=%" G_GINT64_FORMAT,
                   rate_hz, saved->rate_hz);
    }
    if (saved->log_fd >= 0)
        close(saved->log_fd);
    *saved = (RateLimit){0, -1};
}

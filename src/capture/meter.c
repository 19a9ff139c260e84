#include "drilltop/capture/meter.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "command.h"
#include "drilltop/base/clock.h"
#include "drilltop/base/error.h"
#include "drilltop/model/secrets.h"
#include "drilltop/sampler/count.h"

static const char *const usual_events[] = {
    "task-clock,context-switches,cpu-migrations,page-faults",
    "cycles,instructions,branches,branch-misses,cache-misses",
    NULL,
};

struct Meter {
    char *line;
    ChildCommand *command;
    TaskCounts *counts;
    int done_fd;
    uint64_t start_ns;
    struct rusage before; /* a shell that execs us leaves us its earlier children's times */
};

Meter *meter_new(const char *const *command, const char *const *events, GError **error)
{
    g_autoptr(Meter) meter = g_new0(Meter, 1);
    meter->done_fd = -1;
    meter->line = secrets_mask_argv(command);
    meter->command = command_fork(command, false, error);
    if (meter->command == NULL)
        return NULL;
    const int32_t pid = meter->command->pid;
    meter->done_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (meter->done_fd < 0) {
        error_set_errno(error, errno, "cannot watch %s (it takes Linux 5.3)", command[0]);
        return NULL;
    }
    meter->counts = task_counts_open(events != NULL ? events : usual_events, pid, error);
    return meter->counts != NULL ? g_steal_pointer(&meter) : NULL;
}

bool meter_start(Meter *meter, GError **error)
{
    getrusage(RUSAGE_CHILDREN, &meter->before);
    meter->start_ns = clock_now_ns();
    return command_release(meter->command, error);
}

int meter_done_fd(const Meter *meter)
{
    return meter->done_fd;
}

void meter_signal(const Meter *meter, int signal_number)
{
    command_signal(meter->command, signal_number);
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

CommandUsage meter_finish(Meter *meter)
{
    CommandUsage measured = {.command = meter->line, .status = command_wait(meter->command, false)};
    measured.elapsed_ns = clock_now_ns() - meter->start_ns;
    struct rusage after;
    getrusage(RUSAGE_CHILDREN, &after);
    measured.user_ns = timeval_ns(after.ru_utime) - timeval_ns(meter->before.ru_utime);
    measured.system_ns = timeval_ns(after.ru_stime) - timeval_ns(meter->before.ru_stime);
    measured.counts = task_counts_read(meter->counts, &measured.count);
    return measured;
}

void meter_free(Meter *meter)
{
    g_clear_pointer(&meter->counts, task_counts_free);
    g_clear_pointer(&meter->command, command_free);
    if (meter->done_fd >= 0)
        close(meter->done_fd);
    g_free(meter->line);
    g_free(meter);
}

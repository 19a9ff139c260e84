#include "births.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../tasks/procfs.h"
#include "drilltop/base/clock.h"

static uint64_t number_after_last(const char *text, const char *label)
{
    const char *found = text != NULL ? g_strrstr(text, label) : NULL;
    return found != NULL ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* NULL where it cannot be read. */
static char *read_text(ProcFile **file, const char *path)
{
    if (*file == NULL)
        *file = procfile_open(path);
    return *file != NULL ? procfile_read(*file) : NULL;
}

static void read_counters(Births *births)
{
    const char *load = read_text(&births->load_file, "/proc/loadavg");
    char *stat = read_text(&births->stat_file, "/proc/stat");
    births->last_pid = (int32_t)number_after_last(load, " ");
    births->forks = number_after_last(stat, "\nprocesses ");
    uint64_t ticks = 0;
    char *at = stat != NULL && g_str_has_prefix(stat, "cpu ") ? stat + strlen("cpu ") : NULL;
    for (size_t i = 0; at != NULL && i < 3; i++) /* user, nice and system */
        ticks += strtoull(at, &at, 10);
    births->busy_ns = ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

GArray *births_find(Births *births, ListWhen when, guint known_count)
{
    const Births before = *births;
    read_counters(births);
    /* A fork that is under way has its pid but does not show yet, so each range is tried twice. */
    births->unsettled_pid = before.last_pid > 0 ? before.last_pid : births->last_pid;

    /* More forks than pids means forks outside this namespace, or a pid that was chosen. */
    const int64_t handed_out = (int64_t)births->last_pid - before.last_pid;
    births->in_doubt |= births->forks - before.forks > (uint64_t)MAX(handed_out, 0);
    const bool wrapped = handed_out < 0 || before.unsettled_pid > before.last_pid;
    if (when == LIST_ALWAYS || (when == LIST_IF_IN_DOUBT && births->in_doubt) || wrapped ||
        births->last_pid == 0 || births->last_pid - before.unsettled_pid > (int64_t)known_count) {
        births->in_doubt = false;
        return procfs_processes("/proc");
    }
    GArray *pids = g_array_new(false, false, sizeof(int32_t));
    for (int32_t pid = before.unsettled_pid + 1; pid <= births->last_pid; pid++)
        g_array_append_val(pids, pid);
    return pids;
}

void births_clear(Births *births)
{
    g_clear_pointer(&births->load_file, procfile_close);
    g_clear_pointer(&births->stat_file, procfile_close);
}

#include "new_pids.h"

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

static void read_counters(NewPids *new_pids)
{
    const char *load = read_text(&new_pids->load_file, "/proc/loadavg");
    char *stat = read_text(&new_pids->stat_file, "/proc/stat");
    new_pids->last_pid = (int32_t)number_after_last(load, " ");
    new_pids->forks = number_after_last(stat, "\nprocesses ");
    uint64_t ticks = 0;
    char *at = stat != NULL && g_str_has_prefix(stat, "cpu ") ? stat + strlen("cpu ") : NULL;
    for (size_t i = 0; at != NULL && i < 3; i++) /* user, nice and system */
        ticks += strtoull(at, &at, 10);
    new_pids->busy_ns = ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

GArray *new_pids_find(NewPids *new_pids, ListWhen when, guint known_count)
{
    const NewPids before = *new_pids;
    read_counters(new_pids);
    /* A fork that is under way has its pid but does not show yet, so each range is tried twice. */
    new_pids->unsettled_pid = before.last_pid > 0 ? before.last_pid : new_pids->last_pid;

    /* More forks than pids means forks outside this namespace, or a pid that was chosen. */
    const int64_t handed_out = (int64_t)new_pids->last_pid - before.last_pid;
    new_pids->in_doubt |= new_pids->forks - before.forks > (uint64_t)MAX(handed_out, 0);
    const bool wrapped = handed_out < 0 || before.unsettled_pid > before.last_pid;
    if (when == LIST_ALWAYS || (when == LIST_IF_IN_DOUBT && new_pids->in_doubt) || wrapped ||
        new_pids->last_pid == 0 ||
        new_pids->last_pid - before.unsettled_pid > (int64_t)known_count) {
        new_pids->in_doubt = false;
        return procfs_processes("/proc");
    }
    GArray *pids = g_array_new(false, false, sizeof(int32_t));
    for (int32_t pid = before.unsettled_pid + 1; pid <= new_pids->last_pid; pid++)
        g_array_append_val(pids, pid);
    return pids;
}

void new_pids_clear(NewPids *new_pids)
{
    g_clear_pointer(&new_pids->load_file, procfile_close);
    g_clear_pointer(&new_pids->stat_file, procfile_close);
}

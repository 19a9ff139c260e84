#include "births.h"

#include <stdlib.h>
#include <string.h>

#include "../profiler/procfs.h"

/* The number after the last `label` in the file, or 0. */
static uint64_t read_number(const char *path, const char *label)
{
    g_autofree char *text = NULL;
    const char *found =
        g_file_get_contents(path, &text, NULL, NULL) ? g_strrstr(text, label) : NULL;
    return found != NULL ? strtoull(found + strlen(label), NULL, 10) : 0;
}

GArray *births_find(Births *births, bool list_all, guint known_count)
{
    const Births before = *births;
    births->last_pid = (int32_t)read_number("/proc/loadavg", " ");
    births->forks = read_number("/proc/stat", "\nprocesses ");
    births->unsettled_pid = before.last_pid;

    /*
     * Where each fork took the next pid, the new ones lie in a known range. Not so after a wrap,
     * a pid chosen by hand, or forks outside this namespace. A fork that is under way has its pid
     * but does not show yet, so each range is looked at twice.
     */
    const int64_t handed_out = (int64_t)births->last_pid - before.last_pid;
    const bool orderly = births->last_pid > 0 && handed_out >= 0 &&
                         births->forks - before.forks <= (uint64_t)handed_out;
    births->list_again = !orderly && before.forks != 0;
    if (list_all || !orderly || before.list_again ||
        births->last_pid - before.unsettled_pid > (int64_t)known_count * 2) {
        births->unsettled_pid = orderly ? before.last_pid : MAX(births->last_pid - 64, 0);
        return procfs_processes("/proc");
    }
    GArray *pids = g_array_new(false, false, sizeof(int32_t));
    for (int32_t pid = before.unsettled_pid + 1; pid <= births->last_pid; pid++)
        g_array_append_val(pids, pid);
    return pids;
}

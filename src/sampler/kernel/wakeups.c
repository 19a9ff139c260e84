#include "wakeups.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/sampler/sysfs.h"

#define FORMAT_FILE "events/sched/sched_wakeup/format"
#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFCU

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found != NULL ? strtoull(found + strlen(label), NULL, 10) : 0;
}

bool wakeups_parse(const char *format, WakeupEvent *event)
{
    event->id = number_after(format, "\nID: ");
    event->tid_offset = (uint32_t)number_after(format, " pid;\toffset:");
    return event->id != 0 && event->tid_offset != 0;
}

bool wakeups_find(WakeupEvent *event)
{
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE_INODE)
        return false;
    const int tracefs_fd = sysfs_open_tracefs();
    if (tracefs_fd < 0)
        return false;
    g_autofree char *format = sysfs_text("/proc/self/fd/%d/" FORMAT_FILE, tracefs_fd);
    close(tracefs_fd);
    return format != NULL && wakeups_parse(format, event);
}

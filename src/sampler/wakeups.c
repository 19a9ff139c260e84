#include "wakeups.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sysfs.h"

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

/* The mount is attached nowhere, so nobody else sees it and it ends with its descriptor. */
static char *read_through_own_mount(void)
{
    const int system_fd = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (system_fd < 0)
        return NULL;
    const int mount_fd = fsconfig(system_fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                             ? fsmount(system_fd, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)
                             : -1;
    close(system_fd);
    if (mount_fd < 0)
        return NULL;
    char *format = sysfs_text("/proc/self/fd/%d/" FORMAT_FILE, mount_fd);
    close(mount_fd);
    return format;
}

bool wakeups_find(WakeupEvent *event)
{
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE_INODE)
        return false;
    g_autofree char *format = sysfs_text("/sys/kernel/tracing/" FORMAT_FILE);
    if (format == NULL)
        format = read_through_own_mount();
    return format != NULL && wakeups_parse(format, event);
}

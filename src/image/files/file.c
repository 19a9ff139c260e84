#include "drilltop/image/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Without openat2, a path can only be kept inside its root by following no link at all. */
static int pin_without_links(int root_fd, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    for (char **part = parts; *part != NULL && fd >= 0; part++) {
        if (**part == '\0')
            continue;
        const int folder_fd = fd;
        errno = EXDEV;
        fd = strcmp(*part, "..") == 0 ? -1
                                      : openat(folder_fd, *part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        close(folder_fd);
    }
    return fd;
}

/* An O_PATH descriptor names a file without opening it. */
static int pin(int root_fd, const char *path, int flags)
{
    flags |= O_PATH | O_CLOEXEC;
    if (root_fd == FILE_OWN_ROOT)
        return open(path, flags);
    struct open_how how = {
        .flags = (uint32_t)flags,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    const int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    /* Old seccomp profiles answer EPERM to calls that they do not know. */
    const bool unavailable = fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN);
    return unavailable ? pin_without_links(root_fd, path) : fd;
}

/* The kernel's own files look regular, but reading /proc/kmsg or trace_pipe blocks and consumes. */
static bool holds_plain_data(int fd)
{
    struct stat status;
    struct statfs system;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || fstatfs(fd, &system) != 0)
        return false;
    return system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
           system.f_type != DEBUGFS_MAGIC && system.f_type != TRACEFS_MAGIC &&
           system.f_type != SECURITYFS_MAGIC;
}

int file_open_pinned(int pinned_fd)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", pinned_fd);
    /* O_NONBLOCK, or another process's lease on the file would make this wait. */
    return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static int open_checked(int root_fd, const char *path, int flags)
{
    const int pinned_fd = pin(root_fd, path, flags);
    int fd = -1;
    int errnum = pinned_fd < 0 ? errno : EINVAL;
    if (pinned_fd >= 0 && holds_plain_data(pinned_fd)) {
        fd = file_open_pinned(pinned_fd);
        errnum = errno;
    }
    if (pinned_fd >= 0)
        close(pinned_fd);
    g_debug("file %s: %s", path, fd >= 0 ? "opened" : g_strerror(errnum));
    errno = errnum;
    return fd;
}

int file_open_regular(int root_fd, const char *path)
{
    return open_checked(root_fd, path, 0);
}

int file_open_nofollow(int root_fd, const char *path)
{
    return open_checked(root_fd, path, O_NOFOLLOW);
}

bool file_read_at(int fd, void *bytes, size_t size_bytes, uint64_t offset)
{
    for (size_t done = 0; done < size_bytes;) {
        const ssize_t count = TEMP_FAILURE_RETRY(
            pread(fd, (char *)bytes + done, size_bytes - done, (off_t)(offset + done)));
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

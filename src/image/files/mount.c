/* Moves an open file to a private clone of its mount, where it cannot make umount fail. */
#include "locator.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A smaller file is read in less time than cloning its mount takes. */
#define LARGE_FILE_BYTES (256 << 10)

typedef struct {
    int fd;
    int namespace_fd;
    int clone_fd;
} CloneRequest;

/* Fails with EINVAL for a mount outside the calling thread's namespace. */
static int clone_mount(int fd)
{
    return (int)syscall(SYS_open_tree, fd, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
}

/* Entering a namespace changes a thread's root, so this thread does nothing else, and ends. */
static void *clone_in_namespace(void *data)
{
    CloneRequest *request = data;
    if (unshare(CLONE_FS) == 0 && setns(request->namespace_fd, CLONE_NEWNS) == 0)
        request->clone_fd = clone_mount(request->fd);
    return NULL;
}

static int clone_in_namespace_of(int32_t pid, int fd)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/%d/ns/mnt", pid);
    CloneRequest request = {fd, open(link, O_RDONLY | O_CLOEXEC), -1};
    if (request.namespace_fd < 0)
        return -1;
    GThread *thread = g_thread_try_new("mount", clone_in_namespace, &request, NULL);
    if (thread != NULL)
        g_thread_join(thread);
    close(request.namespace_fd);
    return request.clone_fd;
}

void locator_leave_mount(const FileLocator *locator, int fd)
{
    struct stat status;
    /* A seccomp filter, such as our systemd unit's, may kill a process for a mount call. */
    if (fstat(fd, &status) != 0 || status.st_size < LARGE_FILE_BYTES || is_on_root_mount(fd) ||
        prctl(PR_GET_SECCOMP) != 0)
        return;
    int clone_fd = clone_mount(fd);
    if (clone_fd < 0 && errno == EINVAL) {
        for (size_t i = 0; i < LOCATOR_MAX_PIDS && locator->pids[i] != 0 && clone_fd < 0; i++)
            clone_fd = clone_in_namespace_of(locator->pids[i], fd);
    }
    if (clone_fd < 0)
        return;
    const int moved_fd = file_open_pinned(clone_fd);
    if (moved_fd >= 0) {
        dup3(moved_fd, fd, O_CLOEXEC);
        close(moved_fd);
    }
    close(clone_fd);
}

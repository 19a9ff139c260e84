#include "locator.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

void locator_add(FileLocator *locator, int32_t pid)
{
    for (size_t i = 0; i < LOCATOR_MAX_PIDS && pid > 0 && locator->pids[i] != pid; i++) {
        if (locator->pids[i] == 0) {
            locator->pids[i] = pid;
            return;
        }
    }
}

RootId root_id_of(int root_fd)
{
    struct statx status = {0};
    statx(root_fd, root_fd == FILE_OWN_ROOT ? "/" : "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
          STATX_INO | STATX_MNT_ID, &status);
    return (RootId){status.stx_mnt_id, makedev(status.stx_dev_major, status.stx_dev_minor),
                    status.stx_ino};
}

bool root_id_equal(RootId a, RootId b)
{
    return a.mount == b.mount && a.device == b.device && a.inode == b.inode;
}

bool is_on_root_mount(int fd)
{
    const uint64_t mount = root_id_of(fd).mount;
    return mount != 0 && mount == root_id_of(FILE_OWN_ROOT).mount;
}

static int open_root(int32_t pid)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/%d/root", pid);
    return pid > 0 ? open(link, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

int locator_open_root(const FileLocator *locator)
{
    int root_fd = -1;
    for (size_t i = 0; i < LOCATOR_MAX_PIDS && root_fd < 0; i++)
        root_fd = open_root(locator->pids[i]);
    return root_fd;
}

int locator_find_root(const FileLocator *locator, RootId wanted)
{
    for (size_t i = 0; i <= LOCATOR_MAX_PIDS; i++) {
        const int root_fd = open_root(i < LOCATOR_MAX_PIDS ? locator->pids[i] : getpid());
        if (root_fd < 0)
            continue;
        if (root_id_equal(root_id_of(root_fd), wanted))
            return root_fd;
        close(root_fd);
    }
    return -1;
}

typedef struct {
    FileCheck check;
    const void *user;
    bool still_mapped;
} FileTest;

static int open_if_wanted(const FileTest *search, int root_fd, const char *path)
{
    const int fd = file_open_regular(root_fd, path);
    if (fd < 0 || search->check(fd, search->still_mapped, search->user))
        return fd;
    close(fd);
    return -1;
}

#define LINK_BYTES 80

static bool find_mapping_link(const FileLocator *locator, char link[LINK_BYTES])
{
    snprintf(link, LINK_BYTES, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, locator->pids[0],
             locator->mapping.start, locator->mapping.end);
    struct stat status;
    return lstat(link, &status) == 0;
}

bool locator_still_maps(const FileLocator *locator)
{
    char link[LINK_BYTES];
    return find_mapping_link(locator, link);
}

/* These links lead to deleted files too. Following map_files takes privilege; exe takes none. */
static int open_through_links(const FileLocator *locator, FileTest *search)
{
    char link[LINK_BYTES];
    search->still_mapped = find_mapping_link(locator, link);
    const int fd = open_if_wanted(search, FILE_OWN_ROOT, link);
    if (fd >= 0)
        return fd;
    snprintf(link, sizeof link, "/proc/%d/exe", locator->pids[0]);
    return open_if_wanted(search, FILE_OWN_ROOT, link);
}

int locator_open_mapped(const FileLocator *locator, const char *path, FileCheck check,
                        const void *user)
{
    FileTest search = {check, user, false};
    int fd = locator->pids[0] > 0 ? open_through_links(locator, &search) : -1;
    for (size_t i = 0; i < LOCATOR_MAX_PIDS && fd < 0; i++) {
        const int root_fd = open_root(locator->pids[i]);
        if (root_fd >= 0) {
            fd = open_if_wanted(&search, root_fd, path);
            close(root_fd);
        }
    }
    if (fd < 0 && locator->copy_path != NULL)
        fd = open_if_wanted(&search, FILE_OWN_ROOT, locator->copy_path);
    return fd >= 0 ? fd : open_if_wanted(&search, FILE_OWN_ROOT, path);
}

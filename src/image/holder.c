#include "holder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

void holder_add(Holder *holder, int32_t pid)
{
    for (size_t i = 0; i < HOLDER_MAX_PIDS && pid > 0 && holder->pids[i] != pid; i++) {
        if (holder->pids[i] == 0) {
            holder->pids[i] = pid;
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

int holder_open_root(const Holder *holder)
{
    int root_fd = -1;
    for (size_t i = 0; i < HOLDER_MAX_PIDS && root_fd < 0; i++)
        root_fd = open_root(holder->pids[i]);
    return root_fd;
}

int holder_find_root(const Holder *holder, RootId wanted)
{
    for (size_t i = 0; i <= HOLDER_MAX_PIDS; i++) {
        const int root_fd = open_root(i < HOLDER_MAX_PIDS ? holder->pids[i] : getpid());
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
} Search;

static int open_if_wanted(const Search *search, int root_fd, const char *path)
{
    const int fd = file_open_regular(root_fd, path);
    if (fd < 0 || search->check(fd, search->still_mapped, search->user))
        return fd;
    close(fd);
    return -1;
}

#define LINK_BYTES 80

static bool find_mapping_link(const Holder *holder, char link[LINK_BYTES])
{
    snprintf(link, LINK_BYTES, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, holder->pids[0],
             holder->mapping.start, holder->mapping.end);
    struct stat status;
    return lstat(link, &status) == 0;
}

bool holder_still_maps(const Holder *holder)
{
    char link[LINK_BYTES];
    return find_mapping_link(holder, link);
}

/* These links lead to deleted files too. Following map_files takes privilege; exe takes none. */
static int open_through_links(const Holder *holder, Search *search)
{
    char link[LINK_BYTES];
    search->still_mapped = find_mapping_link(holder, link);
    const int fd = open_if_wanted(search, FILE_OWN_ROOT, link);
    if (fd >= 0)
        return fd;
    snprintf(link, sizeof link, "/proc/%d/exe", holder->pids[0]);
    return open_if_wanted(search, FILE_OWN_ROOT, link);
}

int holder_open_mapped(const Holder *holder, const char *path, FileCheck check, const void *user)
{
    Search search = {check, user, false};
    int fd = holder->pids[0] > 0 ? open_through_links(holder, &search) : -1;
    for (size_t i = 0; i < HOLDER_MAX_PIDS && fd < 0; i++) {
        const int root_fd = open_root(holder->pids[i]);
        if (root_fd >= 0) {
            fd = open_if_wanted(&search, root_fd, path);
            close(root_fd);
        }
    }
    if (fd < 0 && holder->copy_path != NULL)
        fd = open_if_wanted(&search, FILE_OWN_ROOT, holder->copy_path);
    return fd >= 0 ? fd : open_if_wanted(&search, FILE_OWN_ROOT, path);
}

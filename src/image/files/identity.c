#include "identity.h"

#include "drilltop/base/clock.h"
#include "proc_maps.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

FileIdentity identity_of_event(const MapEvent *event)
{
    if (event->build_id_bytes > 0)
        return (FileIdentity){.build_id =
                                  file_format_build_id(event->build_id, event->build_id_bytes)};
    return (FileIdentity){
        .device = makedev(event->device_major, event->device_minor),
        .inode = event->inode,
        .generation = event->inode_generation,
        .mapped_ns = event->time_ns,
    };
}

FileStamp stamp_of(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return (FileStamp){0};
    return (FileStamp){status.st_dev, status.st_ino, (uint64_t)status.st_size,
                       clock_timespec_ns(status.st_mtim)};
}

bool stamp_equal(FileStamp a, FileStamp b)
{
    return a.device == b.device && a.inode == b.inode && a.size_bytes == b.size_bytes &&
           a.modified_ns == b.modified_ns;
}

bool identity_has_build_id(int fd, const char *build_id)
{
    g_autoptr(ElfFile) file = elf_file_new(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    g_autofree char *found = file != NULL ? elf_file_build_id(file) : NULL;
    return g_strcmp0(found, build_id) == 0;
}

typedef struct {
    const FileIdentity *identity;
    uint64_t address;
    bool matches;
} MappingProbe;

static void compare_probe(const MapEvent *event, G_GNUC_UNUSED bool executable, void *user)
{
    MappingProbe *probe = user;
    if (event->start == probe->address)
        probe->matches =
            event->inode == probe->identity->inode &&
            makedev(event->device_major, event->device_minor) == probe->identity->device;
}

/*
 * On btrfs and overlayfs, stat and a mapping give one file different numbers. Mapping it ourselves,
 * with no access, shows which numbers its mappings get.
 */
static bool maps_alike(const FileIdentity *identity, int fd)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    MappingProbe probe = {identity, (uintptr_t)page, false};
    proc_maps_read(getpid(), compare_probe, &probe);
    munmap(page, 1);
    return probe.matches;
}

static bool is_same_inode(const FileIdentity *identity, int fd, FileStamp stamp)
{
    if (stamp.inode == identity->inode && stamp.device == identity->device)
        return true;
    /*
     * perf may name the layer's device where /proc names the overlay's, and the overlay may keep
     * the layer's number in the inode's top bits.
     */
    struct statfs system;
    if (fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
        (uint32_t)stamp.inode == (uint32_t)identity->inode)
        return true;
    return maps_alike(identity, fd);
}

/* ext4 gives a deleted file's inode number to the next file, with another generation. */
static bool is_same_generation(const FileIdentity *identity, int fd)
{
    uint64_t generation = 0;
    return identity->generation == 0 || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
           (uint32_t)generation == (uint32_t)identity->generation;
}

bool identity_predates(const FileIdentity *identity, FileStamp stamp)
{
    const uint64_t time_ns = identity->mapped_ns;
    const int64_t elapsed_ns = (int64_t)(clock_now_ns() - time_ns);
    const int64_t now_ns = clock_wall_ns();
    /* A date in the future comes from another machine's clock, not from a write. */
    return time_ns != 0 && stamp.modified_ns > now_ns - elapsed_ns && stamp.modified_ns <= now_ns;
}

bool identity_matches(int fd, bool still_mapped, const void *user)
{
    const FileIdentity *identity = user;
    if (identity->build_id != NULL)
        return identity_has_build_id(fd, identity->build_id);
    const FileStamp stamp = stamp_of(fd);
    return is_same_inode(identity, fd, stamp) && is_same_generation(identity, fd) &&
           (still_mapped || !identity_predates(identity, stamp));
}

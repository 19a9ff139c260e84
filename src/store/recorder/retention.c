#include "retention.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "../reading/folder.h"
#include "drilltop/base/error.h"
#include "drilltop/store/output_file.h"
#include "drilltop/store/overwrite.h"

/* Someone else's files may have taken the next names. */
#define NAME_TRIES 100

struct Retention {
    char *path;
    _Atomic int folder_fd;
    bool parent_unsynced; /* the folder is new, so its own name may not be on the disk yet */
    uint64_t max_bytes;
    uint64_t max_age_ns;
    GQueue files; /* of RetainedFile, the oldest first */
    uint64_t total_bytes;
    uint64_t reserve_bytes; /* history that is not given up to a full disk */
    uint32_t number;        /* of the newest file */
};

/* The lock goes with the descriptor, so a recorder that is killed leaves none behind. */
static int open_locked(const char *path, GError **error)
{
    const int fd = folder_open(path, error);
    if (fd < 0)
        return -1;
    if (faccessat(fd, ".", W_OK | X_OK, AT_EACCESS) != 0)
        error_set_errno(error, errno, "cannot create files in %s", path);
    else if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error_set(error, ERROR_FAILED,
                  "another drilltop is recording to %s; watch it with drilltop --follow %s, stop "
                  "it, or choose another folder",
                  path, path);
    else
        return fd;
    close(fd);
    return -1;
}

bool recorder_check_folder(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0 && errno == ENOENT) {
        g_autofree char *whole = g_canonicalize_filename(path, NULL);
        g_autofree char *parent = g_path_get_dirname(whole);
        return faccessat(AT_FDCWD, parent, W_OK | X_OK, AT_EACCESS) == 0 ||
               error_set_errno(error, errno, "cannot create %s", path);
    }
    const int fd = open_locked(path, error);
    return fd >= 0 && close(fd) == 0;
}

static bool take_folder(Retention *retention, GError **error)
{
    const bool made = mkdir(retention->path, 0700) == 0;
    if (!made && errno != EEXIST)
        return error_set_errno(error, errno, "cannot create %s", retention->path);
    const int fd = open_locked(retention->path, error);
    if (fd < 0)
        return false;
    if (retention->folder_fd >= 0)
        close(retention->folder_fd);
    retention->folder_fd = fd;
    retention->parent_unsynced = made;
    return true;
}

/* Whether it is what is left when the recorder, or the machine, dies right after making a file. */
static bool is_unused(int fd, const struct stat *status)
{
    g_autoptr(GByteArray) header = format_file_header();
    uint8_t bytes[FILE_HEADER_BYTES + 1];
    const ssize_t size_bytes = pread(fd, bytes, sizeof bytes, 0);
    return (status->st_mode & 0777) == 0600 && size_bytes >= 0 && size_bytes <= header->len &&
           memcmp(bytes, header->data, (size_t)size_bytes) == 0;
}

static bool is_ours(const Retention *retention, const char *name, struct stat *status)
{
    const int fd = folder_open_file(retention->folder_fd, name, status, NULL);
    if (fd < 0)
        return false;
    const bool owned = status->st_uid == geteuid();
    const bool unused = owned && is_unused(fd, status);
    g_autoptr(json_t) head = owned ? folder_read_head(fd, name, NULL) : NULL;
    close(fd);
    return unused || strcmp(meta_decode_part(json_object_get(head, "part")).name, name) == 0;
}

static RetainedFile *hold(Retention *retention, RetainedFile file)
{
    g_queue_push_tail(&retention->files, g_memdup2(&file, sizeof file));
    retention->total_bytes += file.size_bytes;
    return g_queue_peek_tail(&retention->files);
}

static void forget(Retention *retention, RetainedFile *file)
{
    g_queue_remove(&retention->files, file);
    retention->total_bytes -= file->size_bytes;
    g_free(file->name);
    g_free(file);
}

/* The file is checked again first, since another may have been put in its place. */
static void discard(Retention *retention, RetainedFile *file)
{
    struct stat status;
    if (is_ours(retention, file->name, &status))
        unlinkat(retention->folder_fd, file->name, 0);
    forget(retention, file);
}

static bool find_earlier_files(Retention *retention, GError **error)
{
    uint32_t others = 0;
    g_autoptr(GPtrArray) names = folder_list(retention->folder_fd, retention->path, &others, error);
    for (guint i = 0; names != NULL && i < names->len; i++) {
        const char *name = names->pdata[i];
        struct stat status;
        if (!is_ours(retention, name, &status))
            continue;
        const int64_t written_s = CLAMP(status.st_mtime, 0, (int64_t)(MAX_TIME_NS / NS_PER_S));
        hold(retention, (RetainedFile){g_strdup(name), -1, (uint64_t)status.st_size,
                                       written_s * (int64_t)NS_PER_S + status.st_mtim.tv_nsec});
        retention->number = (uint32_t)g_ascii_strtoull(name, NULL, 10);
    }
    return names != NULL;
}

Retention *retention_open(const char *path, const FolderOptions *options, GError **error)
{
    Retention *retention = g_new(Retention, 1);
    *retention = (Retention){.path = g_strdup(path),
                             .folder_fd = -1,
                             .max_bytes = options->max_bytes,
                             .max_age_ns = options->max_age_ns,
                             .files = G_QUEUE_INIT};
    if (take_folder(retention, error) && find_earlier_files(retention, error))
        return retention;
    retention_free(retention);
    return NULL;
}

void retention_free(Retention *retention)
{
    while (retention->files.length > 0)
        forget(retention, g_queue_peek_head(&retention->files));
    if (retention->folder_fd >= 0)
        close(retention->folder_fd);
    g_free(retention->path);
    g_free(retention);
}

/* NULL unless it may be deleted. */
static RetainedFile *oldest_closed(Retention *retention)
{
    RetainedFile *file = g_queue_peek_head(&retention->files);
    return file != NULL && file->fd < 0 ? file : NULL;
}

static bool has_expired(const Retention *retention, const RetainedFile *file)
{
    return file->written_wall_ns < clock_wall_ns() - (int64_t)retention->max_age_ns;
}

static void keep_limits(Retention *retention, uint64_t more_bytes)
{
    for (RetainedFile *file; (file = oldest_closed(retention)) != NULL &&
                             (retention->total_bytes + more_bytes > retention->max_bytes ||
                              has_expired(retention, file));)
        discard(retention, file);
}

/*
 * A program that fills the disk would eat all the room that is made, and with it the history that
 * tells what happened. So half of what there was is kept.
 */
static bool make_room(Retention *retention, int errnum)
{
    if (errnum != ENOSPC && errnum != EDQUOT)
        return false;
    retention->reserve_bytes = MAX(retention->reserve_bytes, retention->total_bytes / 2);
    RetainedFile *file = oldest_closed(retention);
    if (file == NULL || retention->total_bytes - file->size_bytes < retention->reserve_bytes)
        return false;
    discard(retention, file);
    return true;
}

/*
 * Files that someone has deleted or moved no longer count against the limit, and one from a time
 * when the clock was ahead must not shield those behind it from their age.
 */
static void review_files(Retention *retention)
{
    for (GList *link = retention->files.head; link != NULL;) {
        RetainedFile *file = link->data;
        link = link->next;
        if (file->fd >= 0)
            continue;
        struct stat status;
        if (has_expired(retention, file) ||
            (fstatat(retention->folder_fd, file->name, &status, AT_SYMLINK_NOFOLLOW) != 0 &&
             errno == ENOENT))
            discard(retention, file);
    }
}

RetainedFile *retention_create(Retention *retention, int64_t wall_ns)
{
    struct stat status;
    if (fstat(retention->folder_fd, &status) == 0 && status.st_nlink == 0)
        take_folder(retention, NULL);
    review_files(retention);
    keep_limits(retention, 0);
    int errnum = EEXIST;
    for (uint32_t tries = 1; tries <= NAME_TRIES; tries++) {
        const uint32_t number = MIN(retention->number + tries, FOLDER_MAX_NUMBER);
        g_autofree char *name = folder_file_name(number, wall_ns);
        const int fd = openat(retention->folder_fd, name,
                              O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        errnum = errno;
        if (fd >= 0) {
            overwrite_forbid(fd);
            retention->number = number;
            return hold(retention, (RetainedFile){g_steal_pointer(&name), fd, 0, clock_wall_ns()});
        }
        if (errnum != EEXIST && !make_room(retention, errnum))
            break;
    }
    errno = errnum;
    return NULL;
}

int retention_append(Retention *retention, RetainedFile *file, const uint8_t *bytes,
                     size_t size_bytes)
{
    keep_limits(retention, size_bytes);
    file->written_wall_ns = clock_wall_ns();
    while (size_bytes > 0) {
        const ssize_t written = write(file->fd, bytes, size_bytes);
        const int errnum = errno;
        if (written < 0 && errnum != EINTR && !make_room(retention, errnum))
            return errnum;
        const size_t done_bytes = (size_t)MAX(written, 0);
        bytes += done_bytes;
        size_bytes -= done_bytes;
        file->size_bytes += done_bytes;
        retention->total_bytes += done_bytes;
    }
    return 0;
}

int retention_close(Retention *retention, RetainedFile *file, bool keep)
{
    const bool synced =
        !keep || (output_sync(file->fd) && output_sync(retention->folder_fd) &&
                  (!retention->parent_unsynced || output_sync_folder(retention->folder_fd, "..")));
    int errnum = synced ? 0 : errno;
    retention->parent_unsynced = retention->parent_unsynced && !keep;
    if (close(file->fd) != 0)
        errnum = errno;
    file->fd = -1;
    if (!keep) {
        unlinkat(retention->folder_fd, file->name, 0);
        forget(retention, file);
    }
    return errnum;
}

uint64_t retention_capacity_bytes(const Retention *retention)
{
    struct statvfs disk;
    if (fstatvfs(retention->folder_fd, &disk) != 0 || disk.f_blocks == 0)
        return retention->max_bytes;
    return MIN(retention->max_bytes, retention->total_bytes + disk.f_bavail * disk.f_frsize);
}

int retention_folder_fd(const Retention *retention)
{
    return retention->folder_fd;
}

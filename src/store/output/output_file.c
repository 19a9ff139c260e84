#include "drilltop/store/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "drilltop/base/path.h"
#include "drilltop/store/overwrite.h"

#define MAX_LINKS 40
#define OWN_DESCRIPTORS "/proc/self/fd"
#define OLD_SUFFIX ".drilltop-old"
#define PART_SUFFIX ".drilltop-part"

struct OutputFile {
    char *path; /* as it was given, for messages */
    OutputKind kind;
    bool replace;
    int fd;
    FILE *stream;     /* on `fd`, or NULL */
    int folder_fd;    /* -1 for a pipe, a device or a descriptor */
    char *name;       /* in that folder */
    char *temporary;  /* the new file's name until it is committed; NULL while it has none */
    char *old_name;   /* where the file that a live recording replaces is kept; or NULL */
    struct stat live; /* identifies a live recording's file */
    bool in_place;    /* the old file cannot be replaced, so the new contents are copied into it */
};

static int own_descriptor(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    guint64 fd;
    return g_ascii_string_to_unsigned(name, 10, 0, INT_MAX, &fd, NULL) &&
                   path_same_file(folder, OWN_DESCRIPTORS)
               ? (int)fd
               : -1;
}

/* Where symbolic links lead, whether or not a file is there. It stops at a descriptor's link. */
static char *follow_links(const char *path)
{
    char *current = g_strdup(path);
    for (int i = 0; i < MAX_LINKS && own_descriptor(current) < 0; i++) {
        g_autofree char *target = g_file_read_link(current, NULL);
        if (target == NULL)
            break;
        g_autofree char *folder = g_path_get_dirname(current);
        g_free(current);
        current = target[0] == '/' ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return current;
}

int output_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    g_autofree char *target = follow_links(path);
    return own_descriptor(target);
}

bool output_is_stream(const char *path)
{
    struct stat status;
    return output_descriptor(path) >= 0 ||
           (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)));
}

/* Like the other helpers here that return a bool, it leaves the reason for a failure in errno. */
static bool open_stream(OutputFile *file)
{
    const int fd = output_descriptor(file->path);
    file->fd = fd >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                       : open(file->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return file->fd >= 0;
}

static bool open_folder(OutputFile *file)
{
    g_autofree char *target =
        file->kind == OUTPUT_REPORT ? follow_links(file->path) : g_strdup(file->path);
    if (target[0] == '\0' || g_str_has_suffix(target, "/")) {
        errno = target[0] == '\0' ? ENOENT : EISDIR;
        return false;
    }
    g_autofree char *folder = g_path_get_dirname(target);
    file->name = g_path_get_basename(target);
    file->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return file->folder_fd >= 0;
}

static char *temporary_name(void)
{
    return g_strdup_printf(".drilltop-%08x%08x", g_random_int(), g_random_int());
}

/* Without a name, nothing is left behind by a kill. NFS and FAT cannot make such a file. */
static bool open_temporary(OutputFile *file, mode_t mode)
{
    if (g_file_test(OWN_DESCRIPTORS, G_FILE_TEST_EXISTS))
        file->fd = openat(file->folder_fd, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    if (file->fd >= 0)
        return true;
    g_autofree char *name = temporary_name();
    file->fd = openat(file->folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file->fd >= 0)
        file->temporary = g_steal_pointer(&name);
    return file->fd >= 0;
}

static bool open_report(OutputFile *file)
{
    /* By the given path, so that the kernel's rules on following links apply. */
    struct stat old;
    if (stat(file->path, &old) != 0)
        return errno == ENOENT && open_temporary(file, 0666);
    if (!S_ISREG(old.st_mode)) {
        errno = S_ISDIR(old.st_mode) ? EISDIR : ENOTSUP;
        return false;
    }
    if (faccessat(AT_FDCWD, file->path, W_OK, AT_EACCESS) != 0)
        return false;
    if (!open_temporary(file, 0600)) {
        file->in_place = errno == EACCES || errno == EROFS;
        return file->in_place && (file->fd = memfd_create("output", MFD_CLOEXEC)) >= 0;
    }
    file->in_place = fchown(file->fd, old.st_uid, old.st_gid) != 0;
    fchmod(file->fd, old.st_mode & 0777);
    return true;
}

static bool rename_in_folder(const OutputFile *file, const char *from, const char *to, bool replace)
{
    const int fd = file->folder_fd;
    if (replace)
        return renameat(fd, from, fd, to) == 0;
    if (renameat2(fd, from, fd, to, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS lacks the flag. */
    return errno == EINVAL && linkat(fd, from, fd, to, 0) == 0 && unlinkat(fd, from, 0) == 0;
}

static bool open_live(OutputFile *file)
{
    g_autofree char *old_name = g_strconcat(file->name, OLD_SUFFIX, NULL);
    if (file->replace && rename_in_folder(file, file->name, old_name, true))
        file->old_name = g_steal_pointer(&old_name);
    else if (file->replace && errno != ENOENT)
        return false;
    file->fd = openat(file->folder_fd, file->name,
                      O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file->fd < 0)
        return false;
    overwrite_forbid(file->fd);
    return fstat(file->fd, &file->live) == 0;
}

static bool open_by_kind(OutputFile *file)
{
    if (file->kind != OUTPUT_WATCHED && output_is_stream(file->path))
        return open_stream(file);
    if (!open_folder(file))
        return false;
    if (file->kind == OUTPUT_REPORT)
        return open_report(file);
    if (file->kind == OUTPUT_LIVE_RECORDING)
        return open_live(file);
    return open_temporary(file, file->kind == OUTPUT_RECORDING ? 0600 : 0666);
}

OutputFile *output_file_open(const char *path, OutputKind kind, bool replace, GError **error)
{
    OutputFile *file = g_new(OutputFile, 1);
    *file = (OutputFile){g_strdup(path), kind, replace, .fd = -1, .folder_fd = -1};
    const bool recording = kind == OUTPUT_RECORDING || kind == OUTPUT_LIVE_RECORDING;
    if (open_by_kind(file) && (recording || (file->stream = fdopen(file->fd, "w")) != NULL))
        return file;
    error_set_errno(error, errno, "cannot write %s", path);
    output_file_discard(file, NULL);
    return NULL;
}

int output_file_fd(const OutputFile *file)
{
    return file->fd;
}

FILE *output_file_stream(const OutputFile *file)
{
    return file->stream;
}

/* NFS and thin volumes may report a full disk only now. */
static bool close_file(OutputFile *file)
{
    const int fd = file->fd;
    file->fd = -1;
    if (file->stream != NULL)
        return fclose(g_steal_pointer(&file->stream)) == 0;
    return fd < 0 || close(fd) == 0;
}

bool output_sync(int fd)
{
    return fsync(fd) == 0 || errno == EINVAL;
}

bool output_sync_folder(int base_fd, const char *path)
{
    const int fd = openat(base_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool synced = fd < 0 || output_sync(fd);
    if (fd >= 0)
        close(fd);
    return synced;
}

/* The room is reserved first, so that a full disk still leaves the old contents. */
static bool copy_in_place(const OutputFile *file)
{
    const off_t size_bytes = lseek(file->fd, 0, SEEK_END);
    const int fd = open(file->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool copied = size_bytes == 0 || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size_bytes) == 0 ||
                  errno == EOPNOTSUPP;
    for (off_t offset = 0; copied && offset < size_bytes;)
        copied = sendfile(fd, file->fd, &offset, (size_t)(size_bytes - offset)) > 0;
    copied = copied && ftruncate(fd, size_bytes) == 0 && output_sync(fd);
    return close(fd) == 0 && copied;
}

/* A file that is mounted into a container by itself cannot be renamed over. */
static bool is_mount_point(const OutputFile *file)
{
    struct statx status;
    return statx(file->folder_fd, file->name, 0, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

static bool name_temporary(OutputFile *file)
{
    if (file->temporary != NULL)
        return true;
    g_autofree char *link = g_strdup_printf(OWN_DESCRIPTORS "/%d", file->fd);
    file->temporary = temporary_name();
    return linkat(AT_FDCWD, link, file->folder_fd, file->temporary, AT_SYMLINK_FOLLOW) == 0;
}

static bool commit(OutputFile *file)
{
    if (file->stream != NULL && (fflush(file->stream) != 0 || ferror(file->stream)))
        return false;
    if (file->folder_fd < 0)
        return close_file(file);
    if (file->kind == OUTPUT_REPORT && (file->in_place || is_mount_point(file)))
        return copy_in_place(file);
    if (!output_sync(file->fd))
        return false;
    if (file->kind != OUTPUT_LIVE_RECORDING)
        return name_temporary(file) && close_file(file) &&
               rename_in_folder(file, file->temporary, file->name, file->replace) &&
               output_sync_folder(file->folder_fd, ".");
    if (!close_file(file) || !output_sync_folder(file->folder_fd, "."))
        return false;
    if (file->old_name != NULL)
        unlinkat(file->folder_fd, file->old_name, 0);
    g_clear_pointer(&file->old_name, g_free);
    return true;
}

bool output_file_commit(OutputFile *file, GError **error)
{
    const bool committed =
        commit(file) || error_set_errno(error, errno, "cannot write %s", file->path);
    output_file_discard(file, error);
    return committed;
}

/* Returns the end of a message that says where the files are now. */
static char *restore_old_file(const OutputFile *file)
{
    g_autofree char *part_name = g_strconcat(file->name, PART_SUFFIX, NULL);
    struct stat named;
    const bool ours = fstatat(file->folder_fd, file->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
                      named.st_dev == file->live.st_dev && named.st_ino == file->live.st_ino;
    const bool empty = ours && named.st_size == 0;
    const bool moved = ours && !empty && rename_in_folder(file, file->name, part_name, true);
    if (!rename_in_folder(file, file->old_name, file->name, empty))
        return g_strdup_printf("; the old file is kept as %s" OLD_SUFFIX, file->path);
    return moved ? g_strdup_printf("; the old file is kept, and the new one is %s" PART_SUFFIX,
                                   file->path)
                 : g_strdup("; the old file is kept");
}

void output_file_discard(OutputFile *file, GError **error)
{
    g_autofree char *outcome = file->old_name != NULL ? restore_old_file(file) : NULL;
    if (outcome != NULL && error != NULL && *error != NULL) {
        g_autofree char *cause = (*error)->message;
        (*error)->message = g_strconcat(cause, outcome, NULL);
    }
    close_file(file);
    if (file->temporary != NULL)
        unlinkat(file->folder_fd, file->temporary, 0);
    if (file->folder_fd >= 0)
        close(file->folder_fd);
    g_free(file->path);
    g_free(file->name);
    g_free(file->temporary);
    g_free(file->old_name);
    g_free(file);
}

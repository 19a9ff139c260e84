#include "drilltop/store/overwrite.h"

#include <fcntl.h>
#include <unistd.h>

#include "../reading/folder.h"
#include "../reading/parser.h"
#include "drilltop/base/error.h"

/* It locks a byte far past the end of any file, since on SMB a lock also blocks readers. */
static const struct flock WRITER_LOCK = {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = INT64_MAX - 1, .l_len = 1};

static bool is_same(const struct stat *file, const struct stat *other)
{
    return file->st_dev == other->st_dev && file->st_ino == other->st_ino;
}

static bool is_in_folder(const struct stat *file, const char *path)
{
    const int fd = folder_open(path, NULL);
    if (fd < 0)
        return false;
    g_autoptr(GPtrArray) names = folder_list(fd, path, &(uint32_t){0}, NULL);
    bool found = false;
    for (guint i = 0; names != NULL && i < names->len && !found; i++) {
        struct stat member;
        found = fstatat(fd, names->pdata[i], &member, 0) == 0 && is_same(file, &member);
    }
    close(fd);
    return found;
}

static bool stat_operand(const char *path, int standard_fd, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(standard_fd, status) : stat(path, status)) == 0;
}

bool overwrite_hits_input(const char *path, const char *input)
{
    struct stat file;
    struct stat source;
    /* A terminal or a socket can well be both. */
    if (input == NULL || !stat_operand(path, STDOUT_FILENO, &file) ||
        (!S_ISREG(file.st_mode) && !S_ISFIFO(file.st_mode)) ||
        !stat_operand(input, STDIN_FILENO, &source))
        return false;
    return S_ISDIR(source.st_mode) ? is_in_folder(&file, input) : is_same(&file, &source);
}

bool overwrite_check(const char *path, bool force, GError **error)
{
    const int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                       ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                       : -1;
    if (fd < 0)
        return true;
    struct flock lock = WRITER_LOCK;
    const bool in_use = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
    const bool precious = !in_use && !force && parser_recognizes(fd);
    close(fd);
    if (in_use)
        return error_set(error, ERROR_FAILED,
                         "drilltop is still writing %s; stop that, or choose another name", path);
    return !precious || error_set(error, ERROR_FAILED,
                                  "%s is a recording; choose another name, or add --force", path);
}

void overwrite_forbid(int fd)
{
    struct flock lock = WRITER_LOCK;
    fcntl(fd, F_OFD_SETLK, &lock);
}

const char *overwrite_detect(int fd, uint64_t written_bytes)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return NULL;
    if (status.st_nlink == 0)
        return "deleted or replaced";
    return (uint64_t)status.st_size != written_bytes ? "truncated or overwritten" : NULL;
}

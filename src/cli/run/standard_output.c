#include "standard_output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/error.h"

static bool redirect_to_nowhere(int fd)
{
    const int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    return null_fd >= 0 && dup2(null_fd, fd) >= 0 && close(null_fd) == 0;
}

bool standard_output_redirect(SavedOutput *saved, GError **error)
{
    struct stat output;
    struct stat messages;
    saved->merged = fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &messages) == 0 &&
                    output.st_dev == messages.st_dev && output.st_ino == messages.st_ino;
    saved->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return (saved->fd >= 0 && (!saved->merged || redirect_to_nowhere(STDERR_FILENO)) &&
            dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) ||
           error_set_errno(error, errno, "cannot record to standard output");
}

void standard_output_restore(const SavedOutput *saved, bool recording)
{
    dup2(saved->fd, STDOUT_FILENO);
    if (saved->merged && !recording)
        dup2(saved->fd, STDERR_FILENO);
    close(saved->fd);
}

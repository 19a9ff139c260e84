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

bool standard_output_withhold(Withheld *withheld, GError **error)
{
    struct stat output;
    struct stat messages;
    withheld->merged = fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &messages) == 0 &&
                       output.st_dev == messages.st_dev && output.st_ino == messages.st_ino;
    withheld->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return (withheld->fd >= 0 && (!withheld->merged || redirect_to_nowhere(STDERR_FILENO)) &&
            dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) ||
           error_set_errno(error, errno, "cannot record to standard output");
}

void standard_output_restore(const Withheld *withheld, bool recording)
{
    dup2(withheld->fd, STDOUT_FILENO);
    if (withheld->merged && !recording)
        dup2(withheld->fd, STDERR_FILENO);
    close(withheld->fd);
}

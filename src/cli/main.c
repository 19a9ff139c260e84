/* The entry point. dispatch.h has an overview of the module. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "dispatch.h"
#include "messages/say.h"

#define EXIT_USAGE 2

/* If a standard stream is closed, the next file to be opened gets its number, and messages could
 * end up in a recording. Open /dev/null in its place, read-only so that writes still fail. */
static void reserve_standard_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

/* A write past `ulimit -f` then fails like any other. signals.h says why it is not ignored. */
static void block_file_size_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static int run(int argc, char **argv, Log *log)
{
    g_autoptr(GError) error = NULL;
    const int status = commands_run(argc, argv, log, &error);
    if (error == NULL && (fflush(stdout) != 0 || ferror(stdout)))
        error_set_errno(&error, errno, "cannot write to standard output");
    if (error == NULL)
        return status;
    say("%s", error->message);
    return g_error_matches(error, DRILLTOP_ERROR, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    reserve_standard_streams();
    block_file_size_signal();
    /* Only the character set: numbers are written the same way everywhere. */
    setlocale(LC_CTYPE, "");

    Log *log = log_new();
    const int status = run(argc, argv, log);
    log_close(log, status);
    return status;
}

#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "drilltop/base/error.h"

int signals_open(bool with_screen, GError **error)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGQUIT);
    sigaddset(&ending, SIGTERM);
    /* Under nohup a hang-up must pass unnoticed, and blocking it would queue it. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&ending, SIGHUP);

    sigset_t blocked = ending;
    sigaddset(&blocked, SIGPIPE);
    if (with_screen) {
        sigaddset(&blocked, SIGWINCH);
        sigaddset(&blocked, SIGTSTP);
        sigaddset(&blocked, SIGCONT);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);

    const int fd = signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        error_set_errno(error, errno, "cannot watch for signals");
    return fd;
}

bool signals_take(int fd, Signal *signal)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return false;
    signal->number = (int)info.ssi_signo;
    signal->from_keyboard = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;
    return true;
}

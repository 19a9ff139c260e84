#include "crash_handler.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGABRT, SIGBUS,  SIGFPE,  SIGILL,  SIGQUIT, SIGSEGV,
                                    SIGSYS,  SIGTRAP, SIGXCPU, SIGUSR1, SIGUSR2, SIGALRM};

/* A signal handler can reach nothing but a global. */
static struct {
    int fd;
    struct termios modes;
    char reset_sequence[256];
    struct sigaction previous[G_N_ELEMENTS(fatal_signals)];
} saved;

static void restore_and_die(int signal_number)
{
    if (write(saved.fd, saved.reset_sequence, strlen(saved.reset_sequence)) >= 0)
        tcsetattr(saved.fd, TCSAFLUSH, &saved.modes);
    crash_handler_remove();
    raise(signal_number);
}

void crash_handler_install(int fd, const char *reset_sequence)
{
    saved.fd = fd;
    tcgetattr(fd, &saved.modes);
    g_strlcpy(saved.reset_sequence, reset_sequence, sizeof saved.reset_sequence);
    const struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &saved.previous[i]);
        if (saved.previous[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

void crash_handler_remove(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        sigaction(fatal_signals[i], &saved.previous[i], NULL);
}

#include "rescue.h"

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
    char farewell[256];
    struct sigaction previous[G_N_ELEMENTS(fatal_signals)];
} rescue;

static void restore_and_die(int signal_number)
{
    if (write(rescue.fd, rescue.farewell, strlen(rescue.farewell)) >= 0)
        tcsetattr(rescue.fd, TCSAFLUSH, &rescue.modes);
    rescue_disarm();
    raise(signal_number);
}

void rescue_arm(int fd, const char *farewell)
{
    rescue.fd = fd;
    tcgetattr(fd, &rescue.modes);
    g_strlcpy(rescue.farewell, farewell, sizeof rescue.farewell);
    const struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &rescue.previous[i]);
        if (rescue.previous[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

void rescue_disarm(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        sigaction(fatal_signals[i], &rescue.previous[i], NULL);
}

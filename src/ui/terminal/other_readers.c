/*
 * Only typed input can be an end of file, and the kernel no longer lets a program type (TIOCSTI).
 * So the terminal is asked for its status, with the first byte of its answer set as the end-of-file
 * key. ssh then stops reading and goes on, as if it had been given -n.
 */
#include "other_readers.h"

#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#define STATUS_REQUEST "\033[5n"
#define STATUS_ANSWER "\033[0n"
#define ANSWER_WAIT_MS 500
#define READER_WAIT_US (150 * G_TIME_SPAN_MILLISECOND)

static void provoke_end_of_file(int fd, struct termios modes)
{
    modes.c_lflag = (modes.c_lflag | ICANON) & ~(tcflag_t)(ECHO | ECHONL);
    modes.c_cc[VEOF] = (cc_t)STATUS_ANSWER[0];
    /* The rest of the answer makes a line, which stays for poll() to see. */
    modes.c_cc[VEOL] = (cc_t)STATUS_ANSWER[sizeof STATUS_ANSWER - 2];
    if (tcsetattr(fd, TCSAFLUSH, &modes) == 0 &&
        write(fd, STATUS_REQUEST, strlen(STATUS_REQUEST)) > 0 &&
        poll(&(struct pollfd){fd, POLLIN, 0}, 1, ANSWER_WAIT_MS) > 0)
        g_usleep(READER_WAIT_US);
}

void other_readers_stop(void)
{
    const int fd = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return;
    struct termios modes;
    if (tcgetattr(fd, &modes) == 0) {
        provoke_end_of_file(fd, modes);
        tcsetattr(fd, TCSAFLUSH, &modes);
    }
    close(fd);
}

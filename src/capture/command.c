#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/error.h"

#define TERMINATE_GRACE_NS (2 * NS_PER_S)
#define STATUS_NOT_RUN 127

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool open_terminal(ChildCommand *command)
{
    command->master_fd = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (command->master_fd < 0 || unlockpt(command->master_fd) != 0)
        return false;
    command->slave_fd = ioctl(command->master_fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (command->slave_fd < 0)
        return false;
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return ioctl(command->master_fd, TIOCSWINSZ, &size) == 0;
}

/* A session of its own makes /dev/tty the new terminal too. Input from a file or a pipe stays. */
static bool enter_terminal(int slave_fd)
{
    return setsid() >= 0 && ioctl(slave_fd, TIOCSCTTY, 0) == 0 &&
           (!isatty(STDIN_FILENO) || dup2(slave_fd, STDIN_FILENO) >= 0) &&
           dup2(slave_fd, STDOUT_FILENO) >= 0 && dup2(slave_fd, STDERR_FILENO) >= 0;
}

G_GNUC_NORETURN static void run_child(const char *const *argv, int gate_fd, int slave_fd)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) != 1)
        _exit(STATUS_NOT_RUN);
    if (slave_fd < 0 || enter_terminal(slave_fd)) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execvp(argv[0], (char *const *)argv);
    }
    const int errnum = errno;
    send(gate_fd, &errnum, sizeof errnum, MSG_NOSIGNAL);
    _exit(STATUS_NOT_RUN);
}

static bool fork_held(ChildCommand *command, const char *const *argv, GError **error)
{
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return error_set_errno(error, errno, "cannot start %s", command->program);
    const pid_t pid = fork();
    if (pid == 0) {
        close(gate[0]);
        run_child(argv, gate[1], command->slave_fd);
    }
    const int errnum = errno;
    close(gate[1]);
    command->gate_fd = gate[0];
    if (pid < 0)
        return error_set_errno(error, errnum, "cannot start %s", command->program);
    command->pid = pid;
    /* If we inherited SIGCHLD as ignored, the kernel would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    return true;
}

ChildCommand *command_fork(const char *const *argv, bool own_terminal, GError **error)
{
    ChildCommand *command = g_new(ChildCommand, 1);
    *command = (ChildCommand){
        .program = g_strdup(argv[0]), .gate_fd = -1, .master_fd = -1, .slave_fd = -1};
    if (own_terminal && !open_terminal(command))
        error_set_errno(error, errno, "cannot make a terminal for %s (--headless needs none)",
                        command->program);
    else if (fork_held(command, argv, error))
        return command;
    command_free(command);
    return NULL;
}

bool command_release(ChildCommand *command, GError **error)
{
    int errnum = 0;
    if (send(command->gate_fd, "", 1, MSG_NOSIGNAL) == 1)
        TEMP_FAILURE_RETRY(recv(command->gate_fd, &errnum, sizeof errnum, MSG_WAITALL));
    close_fd(&command->gate_fd);
    if (errnum == 0)
        return true;

    command_wait(command, false);
    if (errnum != ENOENT)
        return error_set_errno(error, errnum, "cannot run %s", command->program);
    g_autofree char *found = g_find_program_in_path(command->program);
    return error_set(error, ERROR_FAILED, "cannot run %s: %s", command->program,
                     found != NULL ? "its interpreter is missing; check its #! line, also for a CR"
                                   : "command not found");
}

void command_free(ChildCommand *command)
{
    if (command->gate_fd >= 0) {
        close_fd(&command->gate_fd);
        command_wait(command, false);
    }
    close_fd(&command->master_fd);
    close_fd(&command->slave_fd);
    g_free(command->program);
    g_free(command);
}

void command_signal(const ChildCommand *command, int signal_number)
{
    /* On its own terminal it leads a process group, and Ctrl-C would reach all of that. */
    if (command->pid > 0)
        kill(command->master_fd >= 0 ? -command->pid : command->pid, signal_number);
}

bool command_runs(const ChildCommand *command)
{
    siginfo_t ended = {0};
    return command->pid > 0 &&
           waitid(P_PID, (id_t)command->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0;
}

static void reap(ChildCommand *command, int flags)
{
    int status;
    if (command->pid == 0 || TEMP_FAILURE_RETRY(waitpid(command->pid, &status, flags)) <= 0)
        return;
    command->pid = 0;
    command->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int command_wait(ChildCommand *command, bool terminate)
{
    reap(command, WNOHANG);
    if (terminate) {
        command_signal(command, SIGTERM);
        command_signal(command, SIGCONT);
        const uint64_t deadline_ns = clock_now_ns() + TERMINATE_GRACE_NS;
        while (command->pid != 0 && clock_now_ns() < deadline_ns) {
            g_usleep(5000);
            reap(command, WNOHANG);
        }
        command_signal(command, SIGKILL);
    }
    reap(command, 0);
    return command->status;
}

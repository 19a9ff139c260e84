/* drilltop without a subcommand or a file: collects, with the screen or headless. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../messages/say.h"
#include "../run/collection.h"
#include "../run/output_tail.h"
#include "../run/screen.h"
#include "commands.h"

/* A descriptor that is readable when either of two is. */
static int open_either(int first_fd, int second_fd, GError **error)
{
    struct epoll_event readable = {.events = EPOLLIN};
    const int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd >= 0 && epoll_ctl(fd, EPOLL_CTL_ADD, first_fd, &readable) == 0 &&
        epoll_ctl(fd, EPOLL_CTL_ADD, second_fd, &readable) == 0)
        return fd;
    error_set_errno(error, errno, "cannot wait for the end of the run");
    if (fd >= 0)
        close(fd);
    return -1;
}

/* The command has its own terminal, so our Ctrl-Z does not reach it. It is also in another session,
 * where SIGTSTP would not stop it, so send SIGSTOP. */
static void suspend_command(bool stopping, void *capture)
{
    capture_signal_command(capture, stopping ? SIGSTOP : SIGCONT);
}

static bool show(Collection *collection, const Options *options, int output_fd, GError **error)
{
    const int quit_fd =
        open_either(collection->signal_fd, capture_done_fd(collection->capture), error);
    if (quit_fd < 0)
        return false;
    g_autoptr(Store) store = store_new(options->history_bytes);
    const UiOptions ui = {
        .store = store,
        .feed = collection->feed,
        .live = true,
        .recorder = collection->recorder,
        .record_path = options->record,
        .command_output_fd = output_fd,
        .quit_fd = quit_fd,
        .news = collection->triggers != NULL ? triggers_messages(collection->triggers) : NULL,
        .suspending = suspend_command,
        .suspending_user = collection->capture,
    };
    const bool shown = screen_run(options, ui, error);
    close(quit_fd);
    return shown;
}

static bool show_with_command(Collection *collection, const Options *options, GError **error)
{
    OutputTail *tail = output_tail_start(capture_output_fd(collection->capture), error);
    const bool shown = tail != NULL && show(collection, options, output_tail_fd(tail), error);
    const bool ended = !capture_command_runs(collection->capture);
    if (tail != NULL)
        output_tail_detach(tail);
    capture_stop(collection->capture);
    const int status = capture_wait_command(collection->capture, true);
    if (tail != NULL)
        output_tail_finish(tail);
    if (!ended)
        say("ended %s, which was still running", options->command[0]);
    else if (status != EXIT_SUCCESS)
        say("%s exited with status %d", options->command[0], status);
    return shown;
}

static bool check_options(const Options *options, bool with_screen, GError **error)
{
    if (options->command != NULL && options->command[0] == NULL)
        return error_set(error, ERROR_USAGE, "name a command after --");
    if ((options_given(options, "max-size") || options_given(options, "max-age")) &&
        (options->record == NULL || !recorder_means_folder(options->record)))
        return error_set(
            error, ERROR_USAGE,
            "--max-size and --max-age limit a folder: use --record DIR/, with the slash");
    if (options->heap && options->command == NULL)
        return error_set(error, ERROR_USAGE,
                         "--heap has to start the program: drilltop --heap -- COMMAND");
    if (options->calls && options->command == NULL)
        return error_set(error, ERROR_USAGE,
                         "--calls has to start the program: drilltop --calls -- COMMAND; for one "
                         "that runs, use --count FUNCTION -p PID");
    if (options->calls && options->count != NULL)
        return error_set(error, ERROR_USAGE,
                         "choose one of --calls and --count: both write the `calls` profile");
    if (options->count != NULL && options->command == NULL && options->pids == NULL)
        return error_set(error, ERROR_USAGE, "--count needs a program: add -p PID or -- COMMAND");
    if ((options->pids != NULL) + (options->cgroup != NULL) + options->whole_system > 1)
        return error_set(error, ERROR_USAGE, "choose one of -a, -p and --cgroup");
    return !with_screen || screen_check("--record FILE", error);
}

static int run(const Options *options, GError **error)
{
    const bool with_screen =
        !options->headless && (options->record == NULL || isatty(STDOUT_FILENO));
    if (!check_options(options, with_screen, error))
        return EXIT_FAILURE;
    g_autoptr(Collection) collection = collection_start(options, with_screen, error);
    if (collection == NULL)
        return EXIT_FAILURE;
    if (!with_screen)
        return headless_run(collection, options);

    const bool shown = options->command != NULL ? show_with_command(collection, options, error)
                                                : show(collection, options, -1, error);
    return shown && collection_stop(collection, options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command command_live = {
    .summary = "a live run",
    .groups = OPTIONS_GENERAL | OPTIONS_COLLECT | OPTIONS_SCREEN | OPTIONS_SYMBOLS,
    .run_for_status = run,
};

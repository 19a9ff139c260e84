/* The main loop of a run without a screen: prints messages, forwards signals, and waits. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "../messages/say.h"
#include "collection.h"
#include "signals.h"

/* How often to look for notices and a failed write, and for the end of a signalled command. */
#define CHECK_MS 1000
#define END_CHECK_MS 25

typedef struct {
    Collection *collection;
    const Options *options;
    uint32_t notices_said;
    int trouble_said;
    bool loss_said;
    char *failure;  /* the recorder's failure, once it has been printed */
    bool abandoned; /* the reader of a recording on standard output has gone */
} HeadlessRun;

static void say_trouble(HeadlessRun *run, int trouble)
{
    if (trouble != 0 && trouble != run->trouble_said)
        say("cannot write %s: %s; there is a gap until that passes", run->options->record,
            g_strerror(trouble));
    else if (trouble != run->trouble_said)
        say("recording to %s again", run->options->record);
    run->trouble_said = trouble;
}

static void say_messages(HeadlessRun *run)
{
    Notice notice;
    while (capture_notice(run->collection->capture, run->notices_said, &notice)) {
        say("%s", notice.text);
        run->notices_said++;
    }
    collection_say_trigger_messages(run->collection);
    const Recorder *recorder = run->collection->recorder;
    if (recorder == NULL)
        return;
    say_trouble(run, recorder_trouble(recorder));
    if (!run->loss_said && recorder_loss(recorder) != NULL) {
        say("%s; recording goes on in a new file", recorder_loss(recorder));
        run->loss_said = true;
    }
    if (run->failure == NULL && recorder_failure(recorder) != NULL) {
        say("%s", recorder_failure(recorder));
        run->failure = g_strdup(recorder_failure(recorder));
    }
}

/* Forwards signals to the command, and returns true if one ends the recording. Ctrl-C does not end
 * it while a command runs: the command got the signal too, and may still have work to do. */
static bool pass_on_signals(const HeadlessRun *run)
{
    bool ends = false;
    for (Signal signal; signals_take(run->collection->signal_fd, &signal);) {
        if (!signal.from_keyboard)
            capture_signal_command(run->collection->capture, signal.number);
        ends = ends || !signal.from_keyboard || run->options->command == NULL;
    }
    return ends;
}

/* False if a signal cut it short. */
static bool collect(HeadlessRun *run)
{
    struct pollfd fds[] = {
        {capture_done_fd(run->collection->capture), POLLIN, 0},
        {run->collection->signal_fd, POLLIN, 0},
        {recorder_means_standard_output(run->options->record) ? STDOUT_FILENO : -1, 0, 0}};
    for (;;) {
        say_messages(run);
        run->abandoned = fds[2].revents != 0;
        if (fds[0].revents != 0 || run->abandoned ||
            (run->failure != NULL && run->options->command == NULL))
            return true;
        poll(fds, G_N_ELEMENTS(fds), CHECK_MS);
        if (pass_on_signals(run))
            return false;
    }
}

int headless_run(Collection *collection, const Options *options)
{
    HeadlessRun run = {.collection = collection, .options = options};
    const bool outlasts_run = collect(&run) && capture_command_runs(collection->capture);
    capture_stop(collection->capture);
    say_messages(&run);
    g_autoptr(GError) error = NULL;
    if (!collection_stop(collection, options, &error) &&
        (run.failure == NULL || !g_str_has_suffix(run.failure, error->message)))
        say("%s", error->message);
    g_free(run.failure);
    const int own_status = error != NULL ? EXIT_FAILURE : EXIT_SUCCESS;

    if (outlasts_run) {
        say("%s; ending %s", run.abandoned ? "the pipe has no reader" : "time is up",
            options->command[0]);
        capture_wait_command(collection->capture, true);
        return own_status;
    }
    while (capture_command_runs(collection->capture)) {
        poll(&(struct pollfd){collection->signal_fd, POLLIN, 0}, 1, END_CHECK_MS);
        pass_on_signals(&run);
    }
    const int status = capture_wait_command(collection->capture, false);
    return status != EXIT_SUCCESS ? status : own_status;
}

/* drilltop cut: saves part of a recording as a new one. */
#include <signal.h>

#include "../messages/say.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/base/path.h"
#include "drilltop/query/cut.h"
#include "drilltop/report/window.h"

static bool run(const Options *options, GError **error)
{
    if (options->output == NULL)
        return error_set(error, ERROR_USAGE, "name the file to make: drilltop cut FILE -o OUTPUT");
    g_auto(Printout) printout = {.options = options};
    if (!printout_open(&printout, error) ||
        !printout_check_recording_output(options, printout.path, error))
        return false;
    Store *store = printout.window.store;
    Filter filter = printout_filter(options);
    if (!printout_check_labels(store, NULL, &filter, error))
        return false;
    const Cut cut = {
        .labels = filter.labels,
        .label_count = filter.label_count,
        .window = printout.window.query.window,
        .pids = options->pids != NULL ? (const void *)options->pids->data : NULL,
        .pid_count = options->pids != NULL ? options->pids->len : 0,
        .comm = options->comm,
        .cgroup = options->cgroup,
        .arguments = options_argument_policy(options),
    };
    printout_warn(&printout);
    /* Look up missing names now: the file is likely to go to a machine without the binaries. */
    printout_resymbolize(&printout, cut.window);
    signal(SIGPIPE, SIG_IGN);
    if (!cut_save(store, &cut, options->output, options->force, error))
        return false;

    g_autofree char *window = window_describe_range(store, cut.window);
    g_autofree char *output = path_with_size(options->output);
    say("cut %s to %s, %s", window, output,
        cut.arguments == ARGUMENTS_NONE  ? "without command lines"
        : cut.arguments == ARGUMENTS_ALL ? "with any command lines as they are"
                                         : "with secrets in command lines masked");
    return true;
}

const Command command_cut = {
    .name = "cut",
    .summary = "a window or a process as a recording of its own",
    .synopsis = "FILE -o OUTPUT [OPTIONS]",
    .verb = "Saves",
    .groups = OPTIONS_GENERAL | OPTIONS_RANGE | OPTIONS_CUT | OPTIONS_MAKE | OPTIONS_SYMBOLS,
    .run = run,
};

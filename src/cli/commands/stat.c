/* drilltop stat: runs a command and counts its events. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "../output/printout.h"
#include "../run/signals.h"
#include "commands.h"
#include "drilltop/capture/meter.h"
#include "drilltop/report/events.h"

/* Forwards signals but keeps waiting, so that an interrupted command's counts are printed too. */
static void wait_for(const Meter *meter, int signal_fd)
{
    struct pollfd fds[] = {{meter_done_fd(meter), POLLIN, 0}, {signal_fd, POLLIN, 0}};
    while (fds[0].revents == 0) {
        poll(fds, G_N_ELEMENTS(fds), -1);
        for (Signal signal; signals_take(signal_fd, &signal);)
            if (!signal.from_keyboard)
                meter_signal(meter, signal.number);
    }
}

static int measure(Printout *printout, int signal_fd, GError **error)
{
    const Options *options = printout->options;
    g_autoptr(Meter) meter = meter_new((const char *const *)options->command,
                                       (const char *const *)options->counted, error);
    /* The report goes to standard error, because the command uses standard output. A file is opened
     * before the run, so that a bad path fails at once. */
    const bool to_file = options->output != NULL;
    printout->output.file = stderr;
    if (meter == NULL || (to_file && !printout_begin(printout, error)))
        return EXIT_FAILURE;
    if (!meter_start(meter, error))
        return EXIT_FAILURE;
    wait_for(meter, signal_fd);
    const CommandUsage measured = meter_finish(meter);
    report_stat(&printout->output, &measured);
    return printout_finish(printout, error) ? measured.status : EXIT_FAILURE;
}

static int run(const Options *options, GError **error)
{
    if (options->operands[0] != NULL || options->command == NULL || options->command[0] == NULL) {
        error_set(error, ERROR_USAGE, "the command goes after --: drilltop stat -- %s",
                  options->operands[0] != NULL ? options->operands[0] : "COMMAND");
        return EXIT_FAILURE;
    }
    g_auto(Printout) printout = {.options = options};
    if (!printout_choose_format(&printout, 0, error))
        return EXIT_FAILURE;
    const int signal_fd = signals_open(false, error);
    if (signal_fd < 0)
        return EXIT_FAILURE;
    const int status = measure(&printout, signal_fd, error);
    close(signal_fd);
    return status;
}

const Command command_stat = {
    .name = "stat",
    .synopsis = "[OPTIONS] -- COMMAND...",
    .summary = "a command's times and event counts",
    .groups = OPTIONS_PRINTING | OPTIONS_TABLE | OPTIONS_STAT,
    .run_for_status = run,
};

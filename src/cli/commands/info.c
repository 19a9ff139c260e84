/* drilltop info: describes a recording. */
#include "../output/printout.h"
#include "commands.h"

static bool run(const Options *options, GError **error)
{
    g_auto(Printout) printout = {.options = options};
    if (!printout_choose_format(&printout, 0, error) || !printout_open(&printout, error) ||
        !printout_begin(&printout, error))
        return false;
    store_check(printout.window.store);
    report_info(&printout.output, printout.window.store);
    return printout_finish(&printout, error);
}

const Command command_info = {
    .name = "info",
    .summary = "what a recording holds",
    .groups = OPTIONS_PRINTING | OPTIONS_TABLE,
    .run = run,
};

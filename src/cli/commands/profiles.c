/* drilltop profiles: lists the sets that --profile accepts. */
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/report/events.h"

static bool run(const Options *options, GError **error)
{
    if (options->operands[0] != NULL || options->command != NULL)
        return error_set(error, ERROR_USAGE,
                         "profiles lists the sets; use one with --profile NAME");
    Printout printout = {.options = options};
    if (!printout_choose_format(&printout, 0, error) || !printout_begin(&printout, error))
        return false;
    report_event_sets(&printout.output, (const void *)options->sets->data, options->sets->len);
    return printout_finish(&printout, error);
}

const Command command_profiles = {
    .name = "profiles",
    .synopsis = "[OPTIONS]",
    .summary = "the sets of events and charts for --profile",
    .groups = OPTIONS_PRINTING | OPTIONS_TABLE,
    .run = run,
};

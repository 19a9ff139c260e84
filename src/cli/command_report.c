#include <stdlib.h>

#include "commands.h"
#include "printout.h"

#define TEXT_ROWS 30

static int run(const Options *options, GError **error)
{
    GroupBy group;
    if (!printout_choose_group(options->by, &group, error))
        return EXIT_FAILURE;

    g_auto(Printout) printout = {.options = options, .by_line = group == GROUP_LINE};
    if (!printout_choose_format(&printout, TEXT_ROWS, error) || !printout_open(&printout, error) ||
        !printout_sum(&printout, error) || !printout_begin(&printout, error))
        return EXIT_FAILURE;
    report_hotspots(&printout.output, &printout.window, group);
    return printout_finish(&printout, error);
}

const Command command_report = {
    .name = "report",
    .summary = "the hotspots of a window",
    .groups = OPTIONS_QUERYING | OPTIONS_TABLE | OPTIONS_REPORT,
    .run = run,
};

#include <stdlib.h>

#include "commands.h"
#include "printout.h"
#include "values.h"

#define TEXT_ROWS 30

static int run(const Options *options, GError **error)
{
    const char *groups[GROUP_COUNT + 1] = {NULL};
    for (GroupBy each = 0; each < GROUP_COUNT; each++)
        groups[each] = group_name(each);
    uint32_t group = GROUP_FUNCTION;
    if (options->by != NULL && !value_choose("grouping", options->by, groups, &group, error))
        return EXIT_FAILURE;

    g_auto(Printout) printout = {.options = options, .by_line = group == GROUP_LINE};
    if (!printout_choose_format(&printout, TEXT_ROWS, error) || !printout_open(&printout, error) ||
        !printout_sum(&printout, error) || !printout_begin(&printout, error))
        return EXIT_FAILURE;
    report_hotspots(&printout.output, &printout.window, (GroupBy)group);
    return printout_finish(&printout, error);
}

const Command command_report = {
    .name = "report",
    .summary = "the hotspots of a window",
    .groups = OPTIONS_QUERYING | OPTIONS_TABLE | OPTIONS_REPORT,
    .run = run,
};

/* drilltop events: lists what -e accepts. */
#include "drilltop/report/events.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/sampler/catalog.h"
#include "drilltop/sampler/event.h"

static bool run(const Options *options, GError **error)
{
    const char *pattern = options->operands[0];
    if ((pattern != NULL && options->operands[1] != NULL) || options->command != NULL)
        return error_set(error, ERROR_USAGE,
                         "give one pattern, in quotes: drilltop events 'cache*'");
    Printout printout = {.options = options};
    if (!printout_choose_format(&printout, 0, error))
        return false;
    g_autoptr(GArray) events = event_catalog(pattern, EVENT_PMU_FOLDER);
    if (events->len == 0)
        return error_set(error, ERROR_FAILED, "no event matches '%s'; drilltop events lists all",
                         pattern);
    if (!printout_begin(&printout, error))
        return false;
    report_events(&printout.output, (const void *)events->data, events->len);
    return printout_finish(&printout, error);
}

const Command command_events = {
    .name = "events",
    .synopsis = "[PATTERN] [OPTIONS]",
    .summary = "the events for -e, and whether each opens here",
    .groups = OPTIONS_PRINTING | OPTIONS_TABLE,
    .run = run,
};

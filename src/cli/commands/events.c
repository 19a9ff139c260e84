#include <stdlib.h>

#include "../output/printout.h"
#include "commands.h"
#include "drilltop/report/events.h"
#include "drilltop/sampler/catalog.h"
#include "drilltop/sampler/event.h"

static int run(const Options *options, GError **error)
{
    const char *pattern = options->operands[0];
    if ((pattern != NULL && options->operands[1] != NULL) || options->command != NULL) {
        error_set(error, ERROR_USAGE, "give one pattern, in quotes: drilltop events 'cache*'");
        return EXIT_FAILURE;
    }
    Printout printout = {.options = options};
    if (!printout_choose_format(&printout, 0, error))
        return EXIT_FAILURE;
    g_autoptr(GArray) events = event_catalog(pattern, EVENT_PMU_FOLDER);
    if (events->len == 0) {
        error_set(error, ERROR_FAILED, "no event matches '%s'; drilltop events lists all", pattern);
        return EXIT_FAILURE;
    }
    if (!printout_begin(&printout, error))
        return EXIT_FAILURE;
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

/* drilltop counters: prints metrics. */
#include "../output/printout.h"
#include "commands.h"

static bool run(const Options *options, GError **error)
{
    g_auto(Printout) printout = {.options = options};
    if (!printout_choose_format(&printout, 0, error) || !printout_open(&printout, error))
        return false;
    printout_warn(&printout);
    g_autoptr(GPtrArray) metrics = printout_choose_metrics(&printout, error);
    if (metrics == NULL || !printout_begin(&printout, error))
        return false;
    report_counters(&printout.output, printout.window.store, (const Metric *const *)metrics->pdata,
                    printout.window.query.window, options->metrics != NULL);
    return printout_finish(&printout, error);
}

const Command command_counters = {
    .name = "counters",
    .summary = "the metrics over time",
    .groups = OPTIONS_PRINTING | OPTIONS_TABLE | OPTIONS_RANGE | OPTIONS_COUNTERS,
    .run = run,
};

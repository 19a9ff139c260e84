/* drilltop spikes: lists the incidents in a recording. */
#include "drilltop/query/spikes.h"
#include "../options/values.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/report/changes.h"

#define TEXT_INCIDENTS 50

static bool run(const Options *options, GError **error)
{
    static const char *const orders[] = {"size", "time", NULL};
    uint32_t order = 0;
    g_auto(Printout) printout = {.options = options};
    if (!value_choose("order", options->sort, orders, &order, error) ||
        !printout_choose_format(&printout, TEXT_INCIDENTS, error) ||
        !printout_open(&printout, error))
        return false;
    printout_warn(&printout);
    printout.window.query.filter = printout_filter(options);
    if (options->event != NULL ? !printout_choose_samples(&printout, error)
                               : !printout_check_labels(printout.window.store, NULL,
                                                        &printout.window.query.filter, error))
        return false;
    printout_resymbolize(&printout, printout.window.query.window);
    g_autoptr(GPtrArray) metrics = printout_choose_metrics(&printout, error);
    if (metrics == NULL || !printout_begin(&printout, error))
        return false;
    for (guint i = metrics->len - 1; options->metrics == NULL && i-- > 0;) {
        if (!spikes_watched(metrics->pdata[i]))
            g_ptr_array_remove_index(metrics, i);
    }
    report_spikes(&printout.output, &printout.window, (const Metric *const *)metrics->pdata,
                  order == 1);
    return printout_finish(&printout, error);
}

const Command command_spikes = {
    .name = "spikes",
    .summary = "each incident: when, which metrics, and who",
    .groups = OPTIONS_QUERYING | OPTIONS_TABLE | OPTIONS_SPIKES,
    .run = run,
};

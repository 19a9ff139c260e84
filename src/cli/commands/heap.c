/* drilltop heap: summarizes the allocations that --heap recorded. */
#include "drilltop/report/heap.h"
#include "../output/printout.h"
#include "commands.h"

#define TEXT_OWNERS 3

static bool run(const Options *options, GError **error)
{
    g_auto(Printout) printout = {.options = options};
    if (!printout_choose_format(&printout, TEXT_OWNERS, error) || !printout_open(&printout, error))
        return false;
    const Profile *counts = heap_find_counts(printout.window.store);
    if (counts == NULL)
        return error_set(
            error, ERROR_FAILED,
            "%s has no heap profile; make one with: drilltop --heap --record FILE -- COMMAND",
            printout.path);
    /* So that the warnings about missing names are for the heap's stacks. */
    printout.event = counts->name;
    if (!printout_sum(&printout, error) || !printout_begin(&printout, error))
        return false;
    g_autoptr(HeapSummary) summary =
        heap_summary_new(printout.window.store, &printout.window.query);
    report_heap(&printout.output, &printout.window, summary);
    return printout_finish(&printout, error);
}

const Command command_heap = {
    .name = "heap",
    .summary = "a window's allocations, peak, leaks and block sizes",
    .groups = OPTIONS_QUERYING | OPTIONS_TABLE | OPTIONS_HEAP,
    .run = run,
};

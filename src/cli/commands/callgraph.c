/* drilltop callgraph: prints a call tree or the critical path. */
#include "../output/printout.h"
#include "commands.h"

#define TEXT_MIN_PERCENT 0.5

static CallTree *build_tree(const Options *options, const Tally *tally, const char **direction,
                            GError **error)
{
    if (options->callers == NULL && options->callees == NULL) {
        *direction = options->bottom_up ? "bottom-up" : "top-down";
        return options->bottom_up ? calltree_bottom_up(tally, UINT32_MAX)
                                  : calltree_top_down(tally, options->by_process);
    }
    const bool up = options->callers != NULL;
    const char *name = up ? options->callers : options->callees;
    const Function *function = tally_find_function(tally, name, NULL);
    if (function == NULL) {
        printout_refuse_function(tally, name, error);
        return NULL;
    }
    *direction = up ? "callers" : "callees";
    return up ? calltree_callers(tally, function) : calltree_callees(tally, function);
}

static bool run(const Options *options, GError **error)
{
    const int directions = (options->top_down || options->by_process) + options->bottom_up +
                           (options->callers != NULL) + (options->callees != NULL);
    if (directions > 1)
        return error_set(
            error, ERROR_USAGE,
            "choose one of --top-down (or --by-process), --bottom-up, --callers and --callees");

    g_auto(Printout) printout = {.options = options};
    if (!printout_choose_format(&printout, 0, error) || !printout_open(&printout, error) ||
        !printout_sum(&printout, error))
        return false;
    TreeOptions shape = {.max_depth = options->depth, .min_percent = options->min_percent};
    /* With exact call counts a rare caller matters too, so none is hidden by default. */
    const bool edges = tally_totals(printout.window.tally)->counts_calls &&
                       (options->callers != NULL || options->callees != NULL);
    if (shape.min_percent < 0)
        shape.min_percent = printout.output.format == FORMAT_TEXT && !edges ? TEXT_MIN_PERCENT : 0;
    g_autoptr(CallTree) tree = build_tree(options, printout.window.tally, &shape.direction, error);
    if (tree == NULL || !printout_begin(&printout, error))
        return false;

    if (options->critical_path)
        report_critical_path(&printout.output, &printout.window, tree);
    else
        report_tree(&printout.output, &printout.window, tree, &shape);
    return printout_finish(&printout, error);
}

const Command command_callgraph = {
    .name = "callgraph",
    .summary = "a call tree or the critical path",
    .groups = OPTIONS_QUERYING | OPTIONS_TABLE | OPTIONS_CALLGRAPH,
    .run = run,
};

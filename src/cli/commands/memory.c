/* drilltop memory: reports on the data addresses that samples touched. */
#include "../options/values.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/report/data.h"

#define TEXT_ROWS 30

bool command_print_data(const Options *options, DataView view, const char *by, GError **error)
{
    g_auto(Printout) printout = {.options = options};
    if (!printout_choose_format(&printout, TEXT_ROWS, error) || !printout_open(&printout, error))
        return false;
    Window *window = &printout.window;
    const Profile *fallback =
        data_choose_profile(window->store, &(Query){.window = TIME_RANGE_ALL});
    if (fallback == NULL)
        return error_set(
            error, ERROR_FAILED,
            "%s has no data addresses; they come with page faults, with -e mem-loads, or "
            "from perf record -d",
            printout.path);
    if (options->event == NULL)
        printout.event = fallback->name;
    if (!printout_sum(&printout, error))
        return false;
    if (tally_totals(window->tally)->samples > 0 &&
        data_choose_profile(window->store, &window->query) != window->query.profile)
        return error_set(error, ERROR_USAGE,
                         "the samples of %s have no data addresses; try --event %s",
                         window->query.profile->name, fallback->name);
    if (!printout_begin(&printout, error))
        return false;
    report_data(&printout.output, window, view, by);
    return printout_finish(&printout, error);
}

static bool run(const Options *options, GError **error)
{
    const char *names[DATA_VIEW_COUNT + 1] = {NULL};
    for (DataView each = 0; each < DATA_VIEW_COUNT; each++)
        names[each] = data_view_name(each);
    uint32_t view = DATA_OBJECTS;
    if (!value_choose("view", options->show, names, &view, error))
        return false;
    return command_print_data(options, (DataView)view, NULL, error);
}

const Command command_memory = {
    .name = "memory",
    .summary = "the data that a window touched: objects, latency, strides",
    .groups = OPTIONS_QUERYING | OPTIONS_TABLE | OPTIONS_MEMORY,
    .run = run,
};

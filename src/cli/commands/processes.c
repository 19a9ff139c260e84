/* drilltop processes: prints the process table. */
#include "../options/values.h"
#include "../output/printout.h"
#include "commands.h"

#define TEXT_ROWS 30

static bool choose_key(const char *typed, uint32_t *key, GError **error)
{
    const char *names[PROCESS_KEY_COUNT + 1] = {NULL};
    for (ProcessKey each = 0; each < PROCESS_KEY_COUNT; each++)
        names[each] = process_key_name(each);
    /* "disk" is that column's heading on the screen. */
    if (typed != NULL && g_ascii_strcasecmp(typed, "disk") == 0)
        typed = names[PROCESS_KEY_IO];
    return value_choose("order", typed, names, key, error);
}

static bool run(const Options *options, GError **error)
{
    static const char *const groups[] = {"process", "cgroup", NULL};
    uint32_t group = 0;
    uint32_t key = PROCESS_KEY_CPU;
    g_auto(Printout) printout = {.options = options};
    if (!value_choose("grouping", options->by, groups, &group, error) ||
        !choose_key(options->sort, &key, error) ||
        !printout_choose_format(&printout, TEXT_ROWS, error) || !printout_open(&printout, error))
        return false;
    printout_warn(&printout);
    Store *store = printout.window.store;
    if (store_usage_end_ns(store) == 0)
        return error_set(error, ERROR_FAILED,
                         "%s has no process table; try drilltop report --by process",
                         printout.path);

    const Filter filter = printout_filter(options);
    const TimeRange window = printout.window.query.window;
    g_autoptr(ProcessTable) table = process_table_new(store, window, &filter, group == 1);
    process_table_sort(table, (ProcessKey)key);
    if (!printout_begin(&printout, error))
        return false;
    report_processes(&printout.output, store, window, table);
    return printout_finish(&printout, error);
}

const Command command_processes = {
    .name = "processes",
    .summary = "what each process or cgroup used in a window",
    .groups = OPTIONS_PRINTING | OPTIONS_TABLE | OPTIONS_RANGE | OPTIONS_PROCESSES,
    .run = run,
};

/* drilltop report: prints the hotspots of one or more profiles. */
#include "../options/values.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/query/select.h"
#include "drilltop/sampler/event.h"

#define TEXT_ROWS 30

static bool is_all(const char *name)
{
    return g_ascii_strcasecmp(name, "all") == 0;
}

/* The names of the profiles and parts that --event means, each once, then NULL. */
static bool choose_profiles(const Printout *printout, GPtrArray *chosen, GError **error)
{
    const Store *store = printout->window.store;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    event_split(printout->options->event != NULL ? printout->options->event : "", names);
    for (guint i = 0; i < names->len; i++) {
        const bool all = is_all(names->pdata[i]);
        Query query = {printout_find_profile(printout, all ? NULL : names->pdata[i], error)};
        if (query.profile == NULL)
            return false;
        query_select(&query, store, names->pdata[i]);
        for (uint32_t next = 0; query.profile != NULL; next++) {
            if (!g_ptr_array_find(chosen, query_name(&query), NULL))
                g_ptr_array_add(chosen, (char *)query_name(&query));
            query = (Query){all ? store_profile(store, next) : NULL};
        }
    }
    g_ptr_array_add(chosen, NULL);
    return true;
}

static bool run(const Options *options, GError **error)
{
    static const char *const data_views[] = {
        [DATA_OBJECTS] = "data", [DATA_PAGES] = "page", [DATA_LINES] = "cacheline", NULL};
    uint32_t view = 0;
    if (options->by != NULL && value_choose("grouping", options->by, data_views, &view, NULL))
        return command_print_data(options, (DataView)view, data_views[view], error);

    g_autoptr(GPtrArray) profiles = g_ptr_array_new();
    g_auto(Printout) printout = {
        .options = options, .group = printout_group(options->by), .other_groups = data_views};
    if (!printout_choose_format(&printout, TEXT_ROWS, error) || !printout_open(&printout, error) ||
        !choose_profiles(&printout, profiles, error))
        return false;
    /* The first ranks the rows. */
    const char *const *chosen = (const char *const *)profiles->pdata;
    printout.event = chosen[0];
    printout.window.beside = profiles->len > 2 ? chosen + 1 : NULL;
    if (!printout_sum(&printout, error) || !printout_begin(&printout, error))
        return false;
    report_hotspots(&printout.output, &printout.window, printout.group);
    return printout_finish(&printout, error);
}

const Command command_report = {
    .name = "report",
    .summary = "the hotspots of a window",
    .groups = OPTIONS_QUERYING | OPTIONS_TABLE | OPTIONS_REPORT,
    .run = run,
};

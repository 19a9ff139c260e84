/* drilltop report: prints the hotspots of one or more profiles. */
#include "../options/values.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/sampler/event.h"

#define TEXT_ROWS 30

static bool is_all(const char *name)
{
    return g_ascii_strcasecmp(name, "all") == 0;
}

/* The profiles of --event, each once, then NULL. The first ranks the rows. */
static bool choose_profiles(const Printout *printout, GPtrArray *profiles, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    event_split(printout->options->event != NULL ? printout->options->event : "", names);
    for (guint i = 0; i < names->len; i++) {
        const bool all = is_all(names->pdata[i]);
        const Profile *profile =
            printout_find_profile(printout, all ? NULL : names->pdata[i], error);
        if (profile == NULL)
            return false;
        for (uint32_t next = 0; profile != NULL; next++) {
            if (!g_ptr_array_find(profiles, profile, NULL))
                g_ptr_array_add(profiles, (void *)profile);
            profile = all ? store_profile(printout->window.store, next) : NULL;
        }
    }
    g_ptr_array_add(profiles, NULL);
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
    const Profile *const *chosen = (const Profile *const *)profiles->pdata;
    /* A single name is left as typed, because it may name a part, such as blocked.disk. */
    if (profiles->len != 2 || is_all(options->event) ||
        printout_find_profile(&printout, options->event, NULL) == NULL)
        printout.event = chosen[0] != NULL ? chosen[0]->name : NULL;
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

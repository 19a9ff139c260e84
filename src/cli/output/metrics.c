/* Finds the metrics that --metric names. */
#include "drilltop/base/suggest.h"
#include "drilltop/base/text.h"
#include "printout.h"

static void refuse_glob(const Store *store, const char *glob, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const Metric *metric;
    for (uint32_t i = 0; (metric = store_metric(store, i)) != NULL; i++)
        g_ptr_array_add(names, (char *)metric->name);
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = suggest_names(glob, (const char *const *)names->pdata);
    error_set(error, ERROR_USAGE, "no metric matches '%s'%s", glob,
              hint[0] != '\0' ? hint : "; drilltop info lists them");
}

GPtrArray *printout_choose_metrics(const Printout *printout, GError **error)
{
    const Store *store = printout->window.store;
    char *const *globs = printout->options->metrics;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (char *const *glob = globs != NULL ? globs : (char *[]){(char *)"*", NULL}; *glob != NULL;
         glob++) {
        bool found = false;
        const Metric *metric;
        for (uint32_t i = 0; (metric = store_metric(store, i)) != NULL; i++) {
            if (!text_matches_glob_folded(metric->name, *glob))
                continue;
            found = true;
            if (g_hash_table_add(seen, (Metric *)metric))
                g_ptr_array_add(chosen, (Metric *)metric);
        }
        if (!found && globs != NULL) {
            refuse_glob(store, *glob, error);
            return NULL;
        }
    }
    g_ptr_array_add(chosen, NULL);
    return g_steal_pointer(&chosen);
}

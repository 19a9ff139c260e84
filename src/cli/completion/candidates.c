#include "candidates.h"

#include "../options/sets.h"
#include "drilltop/base/text.h"
#include "drilltop/query/hotspots.h"
#include "drilltop/query/select.h"
#include "drilltop/sampler/catalog.h"
#include "drilltop/sampler/event.h"

bool completion_is_printable(const char *text)
{
    g_autofree char *safe = text_safe(text, false);
    return strcmp(safe, text) == 0;
}

void completion_offer(Completion *completion, const char *candidate, const char *description)
{
    if (*candidate == '\0' ||
        !g_str_has_prefix(candidate, completion->typed + completion->kept_bytes) ||
        !completion_is_printable(candidate))
        return;
    g_autofree char *safe = text_safe(description != NULL ? description : "", false);
    g_ptr_array_add(completion->lines, g_strdup_printf("%.*s%s\t%s", (int)completion->kept_bytes,
                                                       completion->typed, candidate, safe));
}

/* Help such as "text, json, csv, or svg for a flame graph" is the list of an option's choices. */
static void offer_choices(Completion *completion, const char *help)
{
    if (!g_regex_match_simple("^(only )?([a-z-]+, )*[a-z-]+,? or [a-z-]+( for .*)?$", help, 0, 0))
        return;
    g_auto(GStrv) choices = g_regex_split_simple("^only |,? or |, | for .*", help, 0, 0);
    for (char **choice = choices; *choice != NULL; choice++)
        completion_offer(completion, *choice, NULL);
}

static void offer_themes(Completion *completion)
{
    const char *name;
    for (uint32_t i = 0; (name = theme_builtin_name(i)) != NULL; i++)
        completion_offer(completion, name, NULL);
    if (strchr(completion->typed, '/') != NULL)
        completion->paths = PATHS_FILES;
}

static void offer_sets(Completion *completion)
{
    g_auto(Options) options = options_defaults();
    g_autoptr(GError) mistake = NULL;
    config_apply(&options, 0, &mistake);
    for (guint i = 0; i < options.sets->len; i++) {
        const EventSet *set = &g_array_index(options.sets, EventSet, i);
        completion_offer(completion, set->name, set->description);
    }
}

static void offer_events(Completion *completion)
{
    g_autofree char *pattern = g_strconcat(completion->typed + completion->kept_bytes, "*", NULL);
    g_autoptr(GArray) events = event_catalog(pattern, EVENT_PMU_FOLDER);
    for (guint i = 0; i < events->len; i++) {
        const EventInfo *event = &g_array_index(events, EventInfo, i);
        completion_offer(completion, event->name, event->description);
    }
}

/* NULL unless it can be opened. Reading a pipe or the terminal would hang the shell. */
static Store *open_recording(const Completion *completion)
{
    const char *path = completion->recording;
    if (path == NULL || strcmp(path, "-") == 0 ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
        return NULL;
    g_autoptr(GError) parse_error = NULL;
    return store_open(path, &parse_error);
}

static void offer_metrics(Completion *completion)
{
    g_autoptr(Store) store = open_recording(completion);
    const Metric *metric;
    for (uint32_t i = 0; store != NULL && (metric = store_metric(store, i)) != NULL; i++)
        completion_offer(completion, metric->name, metric->title);
}

static void offer_profiles(Completion *completion)
{
    g_autoptr(Store) store = open_recording(completion);
    Query query = {0};
    for (uint32_t i = 0; store != NULL && query_select_index(&query, store, i); i++)
        completion_offer(completion, query_name(&query), query_description(&query));
}

static void offer_labels(Completion *completion, const char *suffix)
{
    g_autoptr(Store) store = open_recording(completion);
    for (uint32_t i = 0; store != NULL && store_profile(store, i) != NULL; i++) {
        const ProfileLabel *label;
        for (uint32_t j = 0; (label = profile_label(store_profile(store, i), j)) != NULL; j++) {
            g_autofree char *word = g_strconcat(label->name, suffix, NULL);
            if ((label->flags & LABEL_HIDDEN) == 0)
                completion_offer(completion, word, label->description);
        }
    }
}

/* The rows of `report --by GROUP`, for the default profile. */
static void offer_rows(Completion *completion, GroupBy group)
{
    g_autoptr(Store) store = open_recording(completion);
    Query query = {.window = TIME_RANGE_ALL, .filter = FILTER_NONE};
    if (store == NULL || !query_select(&query, store, NULL))
        return;
    g_autoptr(Tally) tally = tally_new(store, &query);
    g_autoptr(GArray) rows = hotspots_list(tally, group);
    for (guint i = 0; i < rows->len; i++)
        completion_offer(completion, g_array_index(rows, Hotspot, i).name, NULL);
}

void completion_offer_values(Completion *completion, const char *name, const char *value_name,
                             const char *help)
{
    if (strstr(value_name, "FILE") != NULL || strcmp(value_name, "PERF_DATA") == 0)
        completion->paths = PATHS_FILES;
    else if (g_str_has_prefix(value_name, "DIR") ||
             (strcmp(name, "cgroup") == 0 && completion->is_live_run))
        completion->paths = PATHS_FOLDERS;
    else if (strcmp(name, "theme") == 0)
        offer_themes(completion);
    else if (strcmp(name, "profile") == 0)
        offer_sets(completion);
    else if (strcmp(value_name, "SPEC") == 0)
        offer_events(completion);
    else if (strcmp(name, "event") == 0)
        offer_profiles(completion);
    else if (strcmp(name, "metric") == 0 || strcmp(name, "charts") == 0)
        offer_metrics(completion);
    else if (strcmp(name, "comm") == 0)
        offer_rows(completion, GROUP_PROCESS);
    else if (strcmp(name, "cgroup") == 0)
        offer_rows(completion, GROUP_CGROUP);
    else if (strstr(value_name, "LABEL") != NULL)
        offer_labels(completion, strcmp(name, "where") == 0 ? "=" : "");

    /* An operand may be MODULE|FUNCTION, so these add up. */
    if (g_str_has_suffix(value_name, "FUNCTION") || strcmp(name, "function") == 0)
        offer_rows(completion, GROUP_FUNCTION);
    if (g_str_has_prefix(value_name, "MODULE") || strcmp(name, "module") == 0)
        offer_rows(completion, GROUP_MODULE);
    offer_choices(completion, help);
}

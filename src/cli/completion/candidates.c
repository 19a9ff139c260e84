/* Where the candidates for each kind of value come from. */
#include "completion.h"

#include <fnmatch.h>

#include "../options/sets.h"
#include "drilltop/query/hotspots.h"
#include "drilltop/query/select.h"
#include "drilltop/sampler/catalog.h"
#include "drilltop/sampler/event.h"

/* Help such as "text, json, csv, or svg for a flame graph" is the list of an option's choices. */
static void offer_choices(Completion *completion, const char *help)
{
    if (!g_regex_match_simple("^(only )?([a-z-]+, )*[a-z-]+,? or [a-z-]+( for .*)?$", help, 0, 0))
        return;
    g_auto(GStrv) choices = g_regex_split_simple("^only |,? or |, | for .*", help, 0, 0);
    for (char **choice = choices; *choice != NULL; choice++)
        completion_offer(completion, *choice, NULL);
}

static void offer_files(Completion *completion)
{
    completion->paths = PATHS_FILES;
}

static void offer_folders(Completion *completion)
{
    completion->paths = PATHS_FOLDERS;
}

static void offer_themes(Completion *completion)
{
    const char *name;
    for (uint32_t i = 0; (name = theme_builtin_name(i)) != NULL; i++)
        completion_offer(completion, name, NULL);
    if (strchr(completion->typed, '/') != NULL)
        offer_files(completion);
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
    g_autoptr(GError) refusal = NULL;
    return store_open(path, &refusal);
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

static void offer_groups(Completion *completion)
{
    offer_labels(completion, "");
}

static void offer_label_tests(Completion *completion)
{
    offer_labels(completion, "=");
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

static void offer_functions(Completion *completion)
{
    offer_rows(completion, GROUP_FUNCTION);
}

static void offer_modules(Completion *completion)
{
    offer_rows(completion, GROUP_MODULE);
}

static void offer_processes(Completion *completion)
{
    offer_rows(completion, GROUP_PROCESS);
}

static void offer_cgroups(Completion *completion)
{
    if (completion->profiles_live)
        offer_folders(completion);
    else
        offer_rows(completion, GROUP_CGROUP);
}

/* Each pattern is a glob over "NAME VALUE_NAME". Every one that matches adds its candidates. */
static const struct {
    const char *pattern;
    void (*offer)(Completion *completion);
} sources[] = {
    {"* *FILE*", offer_files},        {" PERF_DATA", offer_files},     {"* DIR*", offer_folders},
    {"theme *", offer_themes},        {"profile *", offer_sets},       {"* SPEC", offer_events},
    {"event NAME", offer_profiles},   {"metric *", offer_metrics},     {"charts *", offer_metrics},
    {"* *FUNCTION", offer_functions}, {"function *", offer_functions}, {"* MODULE*", offer_modules},
    {"module *", offer_modules},      {"comm *", offer_processes},     {"cgroup *", offer_cgroups},
    {"by *LABEL", offer_groups},      {"where *", offer_label_tests},
};

void completion_offer_values(Completion *completion, const char *name, const char *value_name,
                             const char *help)
{
    g_autofree char *spelling = g_strjoin(" ", name, value_name, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (fnmatch(sources[i].pattern, spelling, 0) == 0)
            sources[i].offer(completion);
    offer_choices(completion, help);
}

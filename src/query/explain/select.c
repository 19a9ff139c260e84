#include "drilltop/query/select.h"

#include <fnmatch.h>
#include <string.h>

#include "drilltop/query/leaders.h"

/* The first glob that fits wins. A metric that is not here names its profile itself. */
static const struct {
    const char *metrics;
    const char *name;
} EXPLANATIONS[] = {
    {"*major_faults", "faults.major"},
    {"swap.in", "faults.major"},
    {"mem.minor_faults", "faults.minor"},
    {"disk.*", "blocked.disk"},
    {"cpu.*iowait", "blocked.disk"},
    {"pressure.io*", "blocked.disk"},
    {"pressure.memory*", "blocked.disk"},
    {"cgroup.*.pressure.io*", "blocked.disk"},
    {"cgroup.*.pressure.memory*", "blocked.disk"},
    {"sched.blocked", "blocked.disk"},
    {"mem.dirty", "blocked.disk"},
    {"net.*", "cpu.network"},
    {"tcp.*", "cpu.network"},
};

bool query_select_index(Query *query, const Store *store, uint32_t index)
{
    query->part = NULL;
    for (uint32_t i = 0; (query->profile = store_profile(store, i)) != NULL; i++)
        if (index-- == 0)
            return true;
    for (uint32_t i = 0; (query->profile = store_profile(store, i)) != NULL; i++)
        for (uint32_t j = 0; (query->part = profile_part(query->profile, j)) != NULL; j++)
            if (index-- == 0)
                return true;
    return false;
}

bool query_select(Query *query, const Store *store, const char *name)
{
    Query found = {store_find_profile(store, name)};
    for (uint32_t i = 0; found.profile == NULL; i++) {
        if (name == NULL || !query_select_index(&found, store, i))
            return false;
        if (found.part == NULL || g_ascii_strcasecmp(found.part->name, name) != 0)
            found.profile = NULL;
    }
    query->profile = found.profile;
    query->part = found.part;
    return true;
}

const char *query_name(const Query *query)
{
    return query->part != NULL ? query->part->name : query->profile->name;
}

const char *query_description(const Query *query)
{
    const char *text = query->part != NULL ? query->part->description : query->profile->description;
    return text[0] != '\0' ? text : query->profile->source;
}

const char *metric_explained_by(const Metric *metric)
{
    for (size_t i = 0; i < G_N_ELEMENTS(EXPLANATIONS); i++)
        if (fnmatch(EXPLANATIONS[i].metrics, metric->name, 0) == 0)
            return EXPLANATIONS[i].name;
    return metric->profile;
}

Query query_explain(const Store *store, const Metric *metric, TimeRange window)
{
    Query query = {store_find_profile(store, NULL), window, FILTER_NONE};
    query_select(&query, store, metric_explained_by(metric));
    return query;
}

static bool has_trait(const Profile *profile, ProfileTrait trait)
{
    return profile != NULL && (profile->traits & trait) != 0;
}

Tally *query_cpu_holders(Store *store, const Query *query)
{
    Query held = {store_find_profile(store, NULL), query->window, FILTER_NONE};
    held.filter.cpu = query->filter.cpu;
    return has_trait(query->profile, PROFILE_WAITS_FOR_CPU) &&
                   has_trait(held.profile, PROFILE_ON_CPU)
               ? tally_new(store, &held)
               : NULL;
}

char *holders_describe(const Tally *holders, TimeRange window)
{
    if (holders == NULL || tally_totals(holders)->weight == 0)
        return NULL;
    g_autoptr(GArray) leaders = leaders_of_samples(holders, window);
    GString *text = g_string_new(NULL);
    leaders_append(text, leaders, (double)tally_totals(holders)->weight);
    return g_string_free(text, false);
}

uint64_t query_idle_weight(Store *store, const Query *query)
{
    if (query->profile == NULL || query->part != NULL ||
        profile_find_label(query->profile, IDLE_LABEL) < 0)
        return 0;
    Query all = *query;
    all.filter.with_idle = true;
    const uint64_t edges_ns[] = {query->window.from_ns, query->window.to_ns};
    uint64_t shown;
    uint64_t whole;
    query_timeline(store, query, edges_ns, 1, &shown);
    query_timeline(store, &all, edges_ns, 1, &whole);
    return whole - shown;
}

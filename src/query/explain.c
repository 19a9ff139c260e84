#include "drilltop/query/explain.h"

#include <fnmatch.h>
#include <string.h>

#include "drilltop/query/leaders.h"

static const PartName PARTS[] = {
    {"cpu.network", "cpu", "stacks that pass through the kernel's network code", PART_NETWORK},
    {"faults.major", "faults", "faults that had to read from storage", PART_MAJOR},
    {"faults.minor", "faults", "all other faults", PART_MINOR},
    {"blocked.disk", "blocked", "asleep for storage", PART_DISK},
    {"blocked.sleep", "blocked", "asleep for anything else: locks, pipes, timers", PART_SLEEP},
    {"blocked.all", "blocked", "with the threads that merely idle", PART_ALL},
};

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
    {"cgroup.*pressure.io*", "blocked.disk"},
    {"pressure.memory*", "blocked.disk"},
    {"sched.blocked", "blocked.disk"},
    {"mem.dirty", "blocked.disk"},
    {"net.*", "cpu.network"},
    {"tcp.*", "cpu.network"},
};

const PartName *part_name_at(uint32_t index)
{
    return index < G_N_ELEMENTS(PARTS) ? &PARTS[index] : NULL;
}

bool query_select(Query *query, const Store *store, const char *name)
{
    const Profile *profile = store_find_profile(store, name);
    ProfilePart part = PART_USUAL;
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS) && profile == NULL && name != NULL; i++) {
        if (g_ascii_strcasecmp(PARTS[i].name, name) == 0) {
            profile = store_find_profile(store, PARTS[i].profile);
            part = PARTS[i].part;
        }
    }
    if (profile == NULL)
        return false;
    query->profile = profile;
    query->filter.part = part;
    return true;
}

const char *query_name(const Query *query)
{
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++)
        if (PARTS[i].part == query->filter.part &&
            strcmp(PARTS[i].profile, query->profile->name) == 0)
            return PARTS[i].name;
    return query->profile->name;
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

static bool is_of(const Query *query, const char *profile)
{
    return query->profile != NULL && strcmp(query->profile->name, profile) == 0;
}

Tally *query_cpu_holders(Store *store, const Query *query)
{
    Query held = {store_find_profile(store, "cpu"), query->window, FILTER_NONE};
    held.filter.cpu = query->filter.cpu;
    return is_of(query, "queued") && held.profile != NULL ? tally_new(store, &held) : NULL;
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
    if (!is_of(query, "blocked") || query->filter.part != PART_USUAL)
        return 0;
    Query all = *query;
    all.filter.part = PART_ALL;
    const uint64_t edges_ns[] = {query->window.from_ns, query->window.to_ns};
    uint64_t shown;
    uint64_t whole;
    query_timeline(store, query, edges_ns, 1, &shown);
    query_timeline(store, &all, edges_ns, 1, &whole);
    return whole - shown;
}

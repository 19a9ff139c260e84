#include "sets.h"

#include "drilltop/model/event.h"
#include "drilltop/ui/ui.h"
#include "values.h"

#define MAX_SETS 1000

static const struct {
    const char *name;
    const char *description;
    const char *events;
    const char *charts;
} built_in[] = {
    {"cpu", "where CPU time goes, and how well the cores use it", "instructions, branch-misses",
     "cpu.busy, cpu.cores, cpu.system, sched.run_queue, sched.context_switches, pressure.cpu, "
     "pmu.ipc, pmu.branch_misses"},
    {"memory", "growth, page faults, swapping, and which data is touched",
     "mem-loads, mem-stores, major-faults, dTLB-load-misses",
     "mem.used, mem.cache, mem.page_faults, mem.major_faults, swap.used, pressure.memory"},
    {"io", "disks, the network, and who waits for them", "major-faults",
     "cpu.iowait, pressure.io, sched.blocked, disk.throughput, disk.utilization, disk.*.latency, "
     "mem.dirty, net.traffic, tcp.retransmits"},
    {"cache", "cache misses, level by level",
     "instructions, cache-references, cache-misses, L1-dcache-load-misses, LLC-load-misses",
     "cpu.busy, pmu.ipc, pmu.cache_misses, pmu.cache_mpki"},
    {"thermal", "temperatures, fans, power and clock rates, beside the load", NULL,
     "cpu.busy, cpu.frequency, cpu.throttle.*, sensor.*"},
};

static void set_clear(void *element)
{
    EventSet *set = element;
    g_free(set->name);
    g_free(set->description);
    g_strfreev(set->events);
    g_strfreev(set->charts);
}

static bool add_items(char ***list, const char *text, GError **error)
{
    return value_list.parse(NULL, text, list, error);
}

GArray *sets_new(void)
{
    GArray *sets = g_array_new(false, false, sizeof(EventSet));
    g_array_set_clear_func(sets, set_clear);
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
        EventSet set = {g_strdup(built_in[i].name), g_strdup(built_in[i].description),
                        .built_in = true};
        if (built_in[i].events != NULL)
            add_items(&set.events, built_in[i].events, NULL);
        add_items(&set.charts, built_in[i].charts, NULL);
        g_array_append_val(sets, set);
    }
    return sets;
}

/* The config's sections come in lower case, with "-" for "_" and for spaces. */
static char *normal_name(const char *name)
{
    return g_strdelimit(g_strstrip(g_strdelimit(g_ascii_strdown(name, -1), "\"", ' ')), "_ ", '-');
}

static EventSet *find(const GArray *sets, const char *name)
{
    g_autofree char *normal = normal_name(name);
    for (guint i = 0; i < sets->len; i++)
        if (strcmp(g_array_index(sets, EventSet, i).name, normal) == 0)
            return &g_array_index(sets, EventSet, i);
    return NULL;
}

const char *sets_section_name(const char *section)
{
    if (!g_str_has_prefix(section, "profile"))
        return NULL;
    const char *rest = section + strlen("profile");
    const size_t separators = strspn(rest, "-.:");
    return separators > 0 || *rest == '\0' ? rest + separators : NULL;
}

bool sets_define(GArray *sets, const char *name, const char *key, const char *value, GError **error)
{
    static const char *const keys[] = {"description", "events", "charts", NULL};
    if (*name == '\0' || strchr(name, ',') != NULL)
        return error_set(error, ERROR_USAGE, "a set needs a name without commas: [profile NAME]");
    /* Outside a set the key is `event`, so accept the singular too. */
    g_autofree char *plural = g_strconcat(key, "s", NULL);
    uint32_t field;
    if (!value_choose("key", plural, keys, &field, NULL) &&
        !value_choose("key", key, keys, &field, error))
        return false;

    EventSet *set = find(sets, name);
    if (set == NULL) {
        if (sets->len == MAX_SETS)
            return error_set(error, ERROR_USAGE, "there can be at most %d sets", MAX_SETS);
        g_array_append_vals(sets, &(EventSet){.name = normal_name(name)}, 1);
        set = &g_array_index(sets, EventSet, sets->len - 1);
    } else if (set->built_in) {
        set_clear(set);
        *set = (EventSet){.name = normal_name(name)};
    }
    if (field == 0)
        return value_text.parse(NULL, value, &set->description, error);
    return add_items(field == 1 ? &set->events : &set->charts, value, error);
}

bool sets_check(const GArray *sets, char **names, GError **error)
{
    for (; names != NULL && *names != NULL; names++) {
        if (find(sets, *names) != NULL)
            continue;
        g_autofree const char **known = g_new0(const char *, sets->len + 1);
        for (guint i = 0; i < sets->len; i++)
            known[i] = g_array_index(sets, EventSet, i).name;
        return value_choose("set for --profile named", *names, known, &(uint32_t){0}, error);
    }
    return true;
}

void sets_apply(Options *options)
{
    for (char **name = options->profiles; name != NULL && *name != NULL; name++) {
        const EventSet *set = find(options->sets, *name);
        for (char **event = set->events; event != NULL && *event != NULL; event++)
            add_items(&options->set_events, *event, NULL);
        for (char **chart = set->charts; chart != NULL && *chart != NULL; chart++)
            add_items(&options->set_charts, *chart, NULL);
    }
}

char **sets_metrics(const Options *options)
{
    g_autoptr(GStrvBuilder) globs = g_strv_builder_new();
    for (char **chart = options->set_charts; chart != NULL && *chart != NULL; chart++)
        if (g_ascii_strcasecmp(*chart, CORES_CHART) != 0)
            g_strv_builder_add(globs, *chart);
    return g_strv_builder_end(globs);
}

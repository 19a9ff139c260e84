#include "charts.h"

#include <math.h>

#include "drilltop/base/text.h"
#include "drilltop/query/range.h"

static const char *const default_patterns[] = {
    "calls.rate",        "heap.live",       "heap.allocated",  "command.cpu",
    "cpu.busy",          CORES_CHART,       "sched.run_queue", "mem.page_faults",
    "mem.used",          "disk.throughput", "net.traffic",     "pressure.cpu",
    "pressure.io",       "pressure.memory", "pmu.ipc",         "pmu.cache_misses",
    "pmu.branch_misses", "samples.*",       "events.*",        NULL,
};

static void clear_chart(void *data)
{
    Chart *chart = data;
    g_free(chart->name);
    series_clear(&chart->series);
}

static void clear_core(void *data)
{
    CoreSeries *core = data;
    g_free(core->metric);
    series_clear(&core->series);
}

void charts_init(Charts *charts, Store *store, const char *const *patterns)
{
    *charts = (Charts){
        .store = store,
        .patterns = patterns != NULL ? patterns : default_patterns,
        .wants_hottest = patterns == NULL,
        .shown = g_array_new(FALSE, FALSE, sizeof(Chart)),
        .cores = g_array_new(FALSE, FALSE, sizeof(CoreSeries)),
    };
    g_array_set_clear_func(charts->shown, clear_chart);
    g_array_set_clear_func(charts->cores, clear_core);
}

void charts_clear(Charts *charts)
{
    g_array_unref(charts->shown);
    g_array_unref(charts->cores);
}

Chart *charts_at(const Charts *charts, guint index)
{
    return index < charts->shown->len ? &g_array_index(charts->shown, Chart, index) : NULL;
}

int charts_find(const Charts *charts, const char *name)
{
    const Chart *chart = NULL;
    for (guint i = 0; (chart = charts_at(charts, i)) != NULL; i++)
        if ((chart->kind == CHART_METRIC || chart->kind == CHART_CORES) &&
            strcmp(chart->name, name) == 0)
            return (int)i;
    return -1;
}

static guint insert(Charts *charts, const Chart *chart)
{
    guint index = charts->shown->len;
    while (index > 0 && charts_at(charts, index - 1)->rank > chart->rank)
        index--;
    g_array_insert_vals(charts->shown, index, chart, 1);
    if (index <= charts->focus && charts->focus > 0)
        charts->focus++;
    return index;
}

/* Whether the metric is one CPU's own, as cpu.3.busy is. If so, `rest` is set to ".busy". */
static bool parse_core(const char *name, uint32_t *number, char **rest)
{
    if (!g_str_has_prefix(name, "cpu.") || !g_ascii_isdigit(name[strlen("cpu.")]))
        return false;
    *number = (uint32_t)g_ascii_strtoull(name + strlen("cpu."), rest, 10);
    return true;
}

static Scope narrow_to_core(const Scope *scope, uint32_t number)
{
    Filter filter = scope->filter;
    filter.cpu = (int32_t)number;
    g_autofree char *step = g_strdup_printf("CPU %u", number);
    return scope_narrow(scope, &filter, step);
}

static guint add_named(Charts *charts, const char *name, size_t rank)
{
    const int found = charts_find(charts, name);
    if (found >= 0)
        return (guint)found;
    const Metric *metric = store_find_metric(charts->store, name);
    Chart chart = {
        .kind = strcmp(name, CORES_CHART) == 0 ? CHART_CORES : CHART_METRIC,
        .name = g_strdup(name),
        .scope = {.profile = metric != NULL ? g_intern_string(metric_explained_by(metric)) : NULL,
                  .filter = FILTER_NONE},
        .rank = rank,
    };
    uint32_t core = 0;
    if (parse_core(name, &core, NULL))
        chart.scope = narrow_to_core(&chart.scope, core);
    return insert(charts, &chart);
}

static void add_if_wanted(Charts *charts, const char *name)
{
    for (size_t i = 0; charts->patterns[i] != NULL; i++) {
        if (text_matches_glob_folded(name, charts->patterns[i])) {
            add_named(charts, name, i + 1);
            return;
        }
    }
}

static void add_if_core(Charts *charts, const char *name)
{
    uint32_t number = 0;
    char *rest = NULL;
    if (!parse_core(name, &number, &rest) || strcmp(rest, ".busy") != 0)
        return;
    guint index = charts->cores->len;
    while (index > 0 && g_array_index(charts->cores, CoreSeries, index - 1).number > number)
        index--;
    if (index > 0 && g_array_index(charts->cores, CoreSeries, index - 1).number == number)
        return;
    g_array_insert_vals(charts->cores, index,
                        &(CoreSeries){.number = number, .metric = g_strdup(name)}, 1);
    if (charts->cores->len == 2)
        add_if_wanted(charts, CORES_CHART);
}

static void add_hottest(Charts *charts)
{
    const TimeRange span = store_span(charts->store);
    const Metric *hottest = NULL;
    double highest = -INFINITY;
    const Metric *metric = NULL;
    for (uint32_t i = 0; (metric = store_metric(charts->store, i)) != NULL; i++) {
        if (metric->unit != UNIT_CELSIUS || range_length_ns(span) == 0)
            continue;
        const Summary summary = range_summarize(charts->store, metric->name, span);
        if (summary.max > highest) {
            highest = summary.max;
            hottest = metric;
        }
    }
    if (hottest != NULL) {
        add_named(charts, hottest->name, G_N_ELEMENTS(default_patterns));
        charts->wants_hottest = false;
    }
}

static void remove_forgotten(Charts *charts)
{
    const uint64_t from_ns = store_span(charts->store).from_ns;
    if (from_ns == charts->span_from_ns)
        return;
    charts->span_from_ns = from_ns;
    for (guint i = charts->shown->len; i-- > 0;) {
        const Chart *chart = charts_at(charts, i);
        if (chart->kind == CHART_METRIC && chart_metric(chart, charts->store) == NULL)
            charts_remove(charts, i);
    }
}

void charts_update(Charts *charts)
{
    remove_forgotten(charts);
    const uint64_t seen_before = charts->metrics_seen;
    const Metric *metric = NULL;
    for (uint32_t i = store_first_new_metric(charts->store, &charts->metrics_seen);
         (metric = store_metric(charts->store, i)) != NULL; i++) {
        add_if_wanted(charts, metric->name);
        add_if_core(charts, metric->name);
    }
    /* The profiles cover only the command, so the machine's other spikes have nothing to show. */
    if (seen_before == 0 && charts_find(charts, "command.cpu") == 0)
        charts_choose(charts, 0);
    if (charts->wants_hottest && charts->metrics_seen != seen_before)
        add_hottest(charts);
}

void charts_choose(Charts *charts, guint index)
{
    charts->focus = index;
    charts->chosen = true;
}

void charts_show(Charts *charts, const char *name)
{
    const Chart *focused = charts_at(charts, charts->focus);
    charts_choose(charts, add_named(charts, name, focused != NULL ? focused->rank : 0));
}

static void show_pinned(Charts *charts, Chart *pinned, Unit unit)
{
    pinned->figure = (Metric){pinned->name, pinned->name, .unit = unit};
    const Chart *chart = NULL;
    for (guint i = 0; (chart = charts_at(charts, i)) != NULL; i++) {
        if (chart->kind == pinned->kind && chart->key == pinned->key &&
            scope_same_samples(&chart->scope, &pinned->scope)) {
            g_free(pinned->name);
            charts_choose(charts, i);
            return;
        }
    }
    charts_choose(charts, insert(charts, pinned));
}

void charts_show_samples(Charts *charts, const Scope *scope, const char *title)
{
    const Unit unit = scope_query(scope, charts->store).profile->unit;
    show_pinned(charts, &(Chart){.kind = CHART_SAMPLES, .name = g_strdup(title), .scope = *scope},
                unit == UNIT_NANOSECONDS ? UNIT_PERCENT
                : unit == UNIT_BYTES     ? UNIT_BYTES_PER_SECOND
                                         : UNIT_PER_SECOND);
}

void charts_show_process(Charts *charts, const Scope *scope, ProcessKey key, const char *name)
{
    static const struct {
        const char *title;
        const char *profile;
        Unit unit;
    } figures[] = {
        [PROCESS_KEY_CPU] = {"CPU", "cpu", UNIT_PERCENT},
        [PROCESS_KEY_RSS] = {"RSS", "faults", UNIT_BYTES},
        [PROCESS_KEY_FAULTS] = {"Faults", "faults", UNIT_PER_SECOND},
        [PROCESS_KEY_IO] = {"Disk", "blocked", UNIT_BYTES_PER_SECOND},
        [PROCESS_KEY_THREADS] = {"Threads", "cpu", UNIT_COUNT},
    };
    key = key == PROCESS_KEY_GROWTH     ? PROCESS_KEY_RSS
          : key < G_N_ELEMENTS(figures) ? key
                                        : PROCESS_KEY_CPU;
    Chart chart = {CHART_PROCESS, g_strdup_printf("%s: %s", figures[key].title, name), *scope,
                   .key = key};
    chart.scope.profile = g_intern_string(figures[key].profile);
    show_pinned(charts, &chart, figures[key].unit);
}

Summary charts_core_load(const Charts *charts, CoreSeries *core, TimeRange range)
{
    return series_summarize_metric(&core->series, charts->store, core->metric, range);
}

CoreSeries *charts_busiest_core(const Charts *charts, TimeRange range)
{
    CoreSeries *busiest = NULL;
    double highest = -INFINITY;
    for (guint i = 0; i < charts->cores->len; i++) {
        CoreSeries *core = &g_array_index(charts->cores, CoreSeries, i);
        const double percent = charts_core_load(charts, core, range).mean;
        if (percent > highest) {
            highest = percent;
            busiest = core;
        }
    }
    return busiest;
}

bool charts_lead_to_busiest(const Charts *charts)
{
    const Chart *chart = charts_at(charts, charts->focus);
    return chart != NULL && chart->kind == CHART_CORES && charts->cores->len > FEW_CPUS;
}

Scope charts_scope(const Charts *charts, TimeRange window)
{
    const Chart *chart = charts_at(charts, charts->focus);
    Scope scope = chart != NULL ? chart->scope : (Scope){.filter = FILTER_NONE};
    scope.window = window;
    const CoreSeries *busiest =
        charts_lead_to_busiest(charts) ? charts_busiest_core(charts, window) : NULL;
    return busiest != NULL ? narrow_to_core(&scope, busiest->number) : scope;
}

ProcessKey chart_process_key(const Chart *chart)
{
    if (chart == NULL)
        return PROCESS_KEY_CPU;
    return chart->kind == CHART_METRIC ? process_key_of_metric(chart->name) : chart->key;
}

const Metric *chart_metric(const Chart *chart, const Store *store)
{
    if (chart->kind == CHART_CORES)
        return NULL;
    return chart->kind == CHART_METRIC ? store_find_metric(store, chart->name) : &chart->figure;
}

SeriesSource chart_source(const Chart *chart, Store *store)
{
    return (SeriesSource){store, chart->kind == CHART_METRIC ? chart->name : NULL, &chart->scope,
                          chart->kind == CHART_PROCESS, chart->key};
}

void charts_remove(Charts *charts, guint index)
{
    charts->chosen &= index != charts->focus;
    g_array_remove_index(charts->shown, index);
    if (charts->focus > 0 && (index < charts->focus || charts->focus == charts->shown->len))
        charts->focus--;
}

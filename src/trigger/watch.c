#include "watch.h"

#include <math.h>

#include "drilltop/base/error.h"
#include "drilltop/base/suggest.h"

/*
 * Polls jitter, so eight intervals of 250 ms may come to a little under 2 s. A condition has held
 * long enough if it falls short by no more than an interval divided by this.
 */
#define JITTER_DIVISOR 4

typedef struct {
    bool watched;
    Threshold threshold;
    const Metric *metric; /* during watch_advance() */
    TimeRange held;       /* the latest unbroken range in which the condition held */
    bool has_fired;
} MetricState;

struct Watch {
    const Condition *condition;
    WatchTimes times;
    GHashTable *states; /* by metric name */
    uint64_t seen_ns;
    uint64_t quiet_until_ns;
};

Watch *watch_new(const Condition *condition, WatchTimes times)
{
    Watch *watch = g_new(Watch, 1);
    *watch =
        (Watch){condition, times, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return watch;
}

void watch_free(Watch *watch)
{
    g_hash_table_unref(watch->states);
    g_free(watch);
}

static gboolean is_gone(gpointer name, G_GNUC_UNUSED gpointer state, gpointer store)
{
    return store_find_metric(store, name) == NULL;
}

/* The states of the metrics that the condition matches. */
static GPtrArray *list_states(Watch *watch, const Store *store)
{
    GPtrArray *states = g_ptr_array_new();
    uint32_t count = 0;
    for (const Metric *metric; (metric = store_metric(store, count)) != NULL; count++) {
        MetricState *state = g_hash_table_lookup(watch->states, metric->name);
        if (state == NULL) {
            state = g_new0(MetricState, 1);
            state->watched = condition_matches(watch->condition, metric->name) &&
                             condition_threshold(watch->condition, metric, &state->threshold);
            g_hash_table_insert(watch->states, g_strdup(metric->name), state);
        }
        state->metric = metric;
        if (state->watched)
            g_ptr_array_add(states, state);
    }
    if (g_hash_table_size(watch->states) > count)
        g_hash_table_foreach_remove(watch->states, is_gone, (gpointer)store);
    return states;
}

static double value_at(const Store *store, const char *metric, size_t index)
{
    double value = NAN;
    store_values(store, metric, index, 1, &value);
    return value;
}

/* Updates the state, and returns whether the condition has held for long enough. A gap in the data
 * restarts the time, but does not let a metric fire again. */
static bool update_state(const Watch *watch, MetricState *state, const Store *store, size_t index)
{
    const TimeRange interval = store_interval(store, index);
    double value = value_at(store, state->metric->name, index);
    if (state->threshold.rest != NULL)
        value = 100 * value / (value + value_at(store, state->threshold.rest, index));
    if (!condition_holds(watch->condition, value, state->threshold.limit)) {
        /* A missing value does not show that the incident is over. */
        if (!isnan(value))
            state->has_fired = false;
        return false;
    }
    state->held.from_ns = state->held.to_ns == interval.from_ns && state->held.to_ns > 0
                              ? state->held.from_ns
                              : interval.from_ns;
    state->held.to_ns = interval.to_ns;
    return range_length_ns(state->held) + store_run(store)->interval_ns / JITTER_DIVISOR >=
           watch->condition->hold_ns;
}

static void fire(Watch *watch, const GPtrArray *states, TimeRange interval, Firing *firing)
{
    const uint64_t lead_ns =
        MAX(watch->condition->hold_ns, range_length_ns(interval)) + watch->times.before_ns;
    firing->time_ns = interval.to_ns;
    firing->window = (TimeRange){interval.to_ns - MIN(interval.to_ns, lead_ns),
                                 interval.to_ns + watch->times.after_ns};
    watch->quiet_until_ns = interval.to_ns + MAX(watch->times.cooldown_ns, watch->times.after_ns);
    for (guint i = 0; i < states->len; i++) {
        MetricState *state = states->pdata[i];
        if (state->held.to_ns == interval.to_ns)
            state->has_fired = true;
    }
}

bool watch_advance(Watch *watch, const Store *store, Firing *firing)
{
    g_autoptr(GPtrArray) states = list_states(watch, store);
    for (size_t index = store_interval_at(store, watch->seen_ns);
         index < store_interval_count(store); index++) {
        const TimeRange interval = store_interval(store, index);
        watch->seen_ns = interval.to_ns;
        const Metric *cause = NULL;
        for (guint i = 0; i < states->len; i++) {
            MetricState *state = states->pdata[i];
            if (update_state(watch, state, store, index) && !state->has_fired && cause == NULL)
                cause = state->metric;
        }
        if (cause != NULL && interval.to_ns >= watch->quiet_until_ns) {
            *firing = (Firing){cause, value_at(store, cause->name, index)};
            fire(watch, states, interval, firing);
            return true;
        }
    }
    return false;
}

bool watch_check(const Condition *condition, const Metric *const *metrics, size_t count,
                 GError **error)
{
    g_autofree const char **names = g_new0(const char *, count + 1);
    const Metric *wrong_unit = NULL;
    for (size_t i = 0; i < count; i++) {
        Threshold threshold;
        names[i] = metrics[i]->name;
        if (!condition_matches(condition, names[i]))
            continue;
        if (condition_threshold(condition, metrics[i], &threshold))
            return true;
        wrong_unit = wrong_unit != NULL ? wrong_unit : metrics[i];
    }
    if (wrong_unit != NULL)
        return error_set(
            error, ERROR_USAGE,
            "trigger '%s': %s has no such unit or limit; give a number in its unit, %s",
            condition->text, wrong_unit->name, unit_name(wrong_unit->unit));
    g_autofree char *hint = suggest_names(condition->metric, names);
    return error_set(error, ERROR_USAGE, "trigger '%s': no metric here matches '%s'%s",
                     condition->text, condition->metric,
                     hint[0] != '\0' ? hint : "; `c` on the screen and drilltop info list them");
}

#include "watch.h"

#include <math.h>

#include "drilltop/base/error.h"
#include "drilltop/base/suggest.h"

/* Polls jitter, so eight intervals of 250 ms may come to a little under 2 s. */
#define JITTER_SHARE 4

typedef struct {
    bool watched;
    Threshold threshold;
    const Metric *metric; /* during watch_advance() */
    TimeRange held;       /* the latest unbroken stretch in which it held */
    bool spent;
} Track;

struct Watch {
    const Condition *condition;
    WatchTimes times;
    GHashTable *tracks; /* by metric name */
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
    g_hash_table_unref(watch->tracks);
    g_free(watch);
}

static gboolean is_gone(gpointer name, G_GNUC_UNUSED gpointer track, gpointer store)
{
    return store_find_metric(store, name) == NULL;
}

/* The tracks of the metrics that the condition is about. */
static GPtrArray *list_tracks(Watch *watch, const Store *store)
{
    GPtrArray *tracks = g_ptr_array_new();
    uint32_t count = 0;
    for (const Metric *metric; (metric = store_metric(store, count)) != NULL; count++) {
        Track *track = g_hash_table_lookup(watch->tracks, metric->name);
        if (track == NULL) {
            track = g_new0(Track, 1);
            track->watched = condition_names(watch->condition, metric->name) &&
                             condition_threshold(watch->condition, metric, &track->threshold);
            g_hash_table_insert(watch->tracks, g_strdup(metric->name), track);
        }
        track->metric = metric;
        if (track->watched)
            g_ptr_array_add(tracks, track);
    }
    if (g_hash_table_size(watch->tracks) > count)
        g_hash_table_foreach_remove(watch->tracks, is_gone, (gpointer)store);
    return tracks;
}

static double value_at(const Store *store, const char *metric, size_t index)
{
    double value = NAN;
    store_values(store, metric, index, 1, &value);
    return value;
}

/* Whether it has now held for long enough. A gap breaks the stretch, but is no recovery. */
static bool follow(const Watch *watch, Track *track, const Store *store, size_t index)
{
    const TimeRange interval = store_interval(store, index);
    double value = value_at(store, track->metric->name, index);
    if (track->threshold.rest != NULL)
        value = 100 * value / (value + value_at(store, track->threshold.rest, index));
    if (!condition_holds(watch->condition, value, track->threshold.limit)) {
        track->spent = track->spent && isnan(value);
        return false;
    }
    track->held.from_ns = track->held.to_ns == interval.from_ns && track->held.to_ns > 0
                              ? track->held.from_ns
                              : interval.from_ns;
    track->held.to_ns = interval.to_ns;
    return range_length_ns(track->held) + store_run(store)->interval_ns / JITTER_SHARE >=
           watch->condition->hold_ns;
}

static void fire(Watch *watch, const GPtrArray *tracks, TimeRange interval, Firing *firing)
{
    const uint64_t lead_ns =
        MAX(watch->condition->hold_ns, range_length_ns(interval)) + watch->times.before_ns;
    firing->time_ns = interval.to_ns;
    firing->stretch = (TimeRange){interval.to_ns - MIN(interval.to_ns, lead_ns),
                                  interval.to_ns + watch->times.after_ns};
    watch->quiet_until_ns = interval.to_ns + MAX(watch->times.cooldown_ns, watch->times.after_ns);
    for (guint i = 0; i < tracks->len; i++) {
        Track *track = tracks->pdata[i];
        track->spent = track->spent || track->held.to_ns == interval.to_ns;
    }
}

bool watch_advance(Watch *watch, const Store *store, Firing *firing)
{
    g_autoptr(GPtrArray) tracks = list_tracks(watch, store);
    for (size_t index = store_interval_at(store, watch->seen_ns);
         index < store_interval_count(store); index++) {
        const TimeRange interval = store_interval(store, index);
        watch->seen_ns = interval.to_ns;
        const Metric *cause = NULL;
        for (guint i = 0; i < tracks->len; i++) {
            Track *track = tracks->pdata[i];
            if (follow(watch, track, store, index) && !track->spent && cause == NULL)
                cause = track->metric;
        }
        if (cause != NULL && interval.to_ns >= watch->quiet_until_ns) {
            *firing = (Firing){cause, value_at(store, cause->name, index)};
            fire(watch, tracks, interval, firing);
            return true;
        }
    }
    return false;
}

bool watch_check(const Condition *condition, const Metric *const *metrics, size_t count,
                 GError **error)
{
    g_autofree const char **names = g_new0(const char *, count + 1);
    const Metric *unfit = NULL;
    for (size_t i = 0; i < count; i++) {
        Threshold threshold;
        names[i] = metrics[i]->name;
        if (!condition_names(condition, names[i]))
            continue;
        if (condition_threshold(condition, metrics[i], &threshold))
            return true;
        unfit = unfit != NULL ? unfit : metrics[i];
    }
    if (unfit != NULL)
        return error_set(
            error, ERROR_USAGE,
            "trigger '%s': %s has no such unit or limit; give a number in its unit, %s",
            condition->text, unfit->name, unit_name(unfit->unit));
    g_autofree char *hint = suggest_names(condition->metric, names);
    return error_set(error, ERROR_USAGE, "trigger '%s': no metric here matches '%s'%s",
                     condition->text, condition->metric,
                     hint[0] != '\0' ? hint : "; `c` on the screen and drilltop info list them");
}

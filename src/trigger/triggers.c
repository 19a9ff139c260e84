#include "drilltop/trigger/triggers.h"

#include <stdatomic.h>

#include "drilltop/base/error.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/base/path.h"
#include "drilltop/query/spikes.h"
#include "drilltop/report/window.h"
#include "drilltop/store/channel.h"
#include "files.h"
#include "watch.h"

#define QUEUE_BYTES memory_share(UINT64_C(32) << 20, 16)
/* Late metrics are checked after this long, once sensors and devices have their first values. */
#define SECOND_CHECK_NS (3 * NS_PER_S)
/* Each waiting save keeps a whole snapshot of the history in memory. */
#define MAX_WAITING_SAVES 16

typedef struct {
    char *metric;
    char *summary; /* which trigger fired, when and on what value */
    int64_t wall_ns;
    TimeRange window;
    Store *snapshot;
} Incident;

struct Triggers {
    TriggerOptions options;
    char *folder;
    Channel *queue;
    GAsyncQueue *messages;
    GThread *thread;
    GThreadPool *savers;
    atomic_uint saved, failed;

    /* Used only by the watching thread. */
    Store *store;
    GPtrArray *watches; /* one for each of the options' conditions */
    GQueue incidents;   /* those whose window is not complete yet, oldest first */
    bool checked;
};

G_GNUC_PRINTF(2, 3) static void queue_message(const Triggers *triggers, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_async_queue_push(triggers->messages, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void incident_free(Incident *incident)
{
    g_clear_pointer(&incident->snapshot, store_free);
    g_free(incident->metric);
    g_free(incident->summary);
    g_free(incident);
}

/* The file's first notice: the summary, which triggers_find_incident() parses, and why the file is
 * shorter than was asked for, if it is. */
static char *describe_file(const Incident *incident)
{
    const TimeRange span = store_span(incident->snapshot);
    const bool trimmed = span.from_ns > store_run(incident->snapshot)->start_ns;
    return g_strconcat("The ", incident->summary, ".",
                       trimmed && span.from_ns > incident->window.from_ns
                           ? " The stretch before is cut short: raise --history."
                           : "",
                       span.to_ns < incident->window.to_ns
                           ? " The stretch after is cut short: the run ended."
                           : "",
                       NULL);
}

const Metric *triggers_find_incident(Store *store, TimeRange *range)
{
    const Notice *notice = store_notice(store, 0);
    g_autoptr(GRegex) summary =
        g_regex_new("^The trigger '.*' fired at (\\S+), with (.+) at ", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (notice == NULL || !g_regex_match(summary, notice->text, 0, &match))
        return NULL;
    g_autofree char *time = g_match_info_fetch(match, 1);
    g_autofree char *name = g_match_info_fetch(match, 2);
    g_autoptr(GDateTime) fired = g_date_time_new_from_iso8601(time, NULL);
    const Metric *metric = store_find_metric(store, name);
    if (fired == NULL || metric == NULL)
        return NULL;

    /* A trigger fires at an interval's end, and the summary rounds that down to a millisecond. */
    const TimeRange span = store_span(store);
    const int64_t fired_us =
        g_date_time_to_unix(fired) * G_USEC_PER_SEC + g_date_time_get_microsecond(fired);
    const int64_t after_us = fired_us - store_wall_ns(store, span.from_ns) / 1000 - 1;
    if (after_us < 0 || (uint64_t)after_us >= range_length_ns(span) / 1000)
        return NULL; /* the file was cut, and no longer covers that moment */
    const uint64_t fired_ns = span.from_ns + (uint64_t)after_us * 1000;
    g_autoptr(GArray) spikes = g_array_new(false, false, sizeof(Spike));
    spikes_find(store, metric, (TimeRange){fired_ns, fired_ns + 1}, spikes);
    *range =
        spikes->len > 0 ? g_array_index(spikes, Spike, 0).range : (TimeRange){fired_ns, span.to_ns};
    return metric;
}

static void save(gpointer task, gpointer user)
{
    Incident *incident = task;
    Triggers *triggers = user;
    g_autofree char *about = describe_file(incident);
    const Excerpt excerpt = {incident->window, .notices = &(Notice){about, true},
                             .notice_count = 1};
    g_autoptr(GError) error = NULL;
    g_autofree char *path = trigger_files_save(triggers->folder, incident->snapshot, &excerpt,
                                               incident->wall_ns, incident->metric, &error);
    const uint32_t deleted =
        trigger_files_prune(triggers->folder, triggers->options.max_bytes, path);
    if (deleted > 0)
        queue_message(triggers,
                      "deleted %u older trigger file%s, to stay within --trigger-max-size", deleted,
                      deleted == 1 ? "" : "s");
    if (path != NULL) {
        g_autofree char *file = path_with_size(path);
        queue_message(triggers, "trigger saved %s", file);
    } else {
        queue_message(triggers, "trigger not saved: %s", error->message);
    }
    atomic_fetch_add(path != NULL ? &triggers->saved : &triggers->failed, 1);
    incident_free(incident);
}

Triggers *triggers_new(const TriggerOptions *options)
{
    Triggers *triggers = g_new0(Triggers, 1);
    triggers->options = *options;
    triggers->folder = options->folder != NULL ? path_expand_home(options->folder)
                                               : trigger_files_default_folder(options->record);
    triggers->queue = channel_new(QUEUE_BYTES);
    triggers->messages = g_async_queue_new_full(g_free);
    triggers->store = store_new(options->history_bytes);
    triggers->watches = g_ptr_array_new_with_free_func((GDestroyNotify)watch_free);
    const WatchTimes times = {options->before_ns, options->after_ns, options->cooldown_ns};
    for (guint i = 0; i < options->conditions->len; i++)
        g_ptr_array_add(triggers->watches, watch_new(options->conditions->pdata[i], times));
    return triggers;
}

/* Whether it may name a metric that does not exist yet at the first poll. */
static bool may_come_later(const TriggerOptions *options, const Condition *condition)
{
    const char *name = condition->metric;
    return g_regex_match_simple("^([*?]|sensor\\.|cgroup\\.|(disk|net)\\.(.*\\.|\\*))", name,
                                G_REGEX_CASELESS, 0) ||
           (options->has_command && condition_matches(condition, "command.cpu")) ||
           (options->has_heap && g_ascii_strncasecmp(name, "heap.", strlen("heap.")) == 0) ||
           (options->has_calls && condition_matches(condition, "calls.rate"));
}

bool triggers_check(const Reading *readings, size_t count, void *user, GError **error)
{
    const Triggers *triggers = user;
    const GPtrArray *conditions = triggers->options.conditions;
    g_autofree const Metric **metrics = g_new(const Metric *, count);
    for (size_t i = 0; i < count; i++)
        metrics[i] = readings[i].metric;
    for (guint i = 0; i < conditions->len; i++)
        if (!may_come_later(&triggers->options, conditions->pdata[i]) &&
            !watch_check(conditions->pdata[i], metrics, count, error))
            return false;
    return trigger_files_prepare(triggers->folder, error);
}

static void check_again(Triggers *triggers)
{
    const GPtrArray *conditions = triggers->options.conditions;
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (const Metric *metric; (metric = store_metric(triggers->store, metrics->len)) != NULL;)
        g_ptr_array_add(metrics, (Metric *)metric);
    for (guint i = 0; i < conditions->len; i++) {
        g_autoptr(GError) error = NULL;
        if (may_come_later(&triggers->options, conditions->pdata[i]) &&
            !watch_check(conditions->pdata[i], (const void *)metrics->pdata, metrics->len, &error))
            queue_message(triggers, "%s (it waits for one to appear)", error->message);
    }
    triggers->checked = true;
}

static void open_incident(Triggers *triggers, const Condition *condition, const Firing *firing)
{
    const int64_t wall_ns = store_wall_ns(triggers->store, firing->time_ns);
    g_autofree char *clock = window_clock_time(triggers->store, firing->time_ns);
    Incident *incident = g_new(Incident, 1);
    *incident = (Incident){
        g_strdup(firing->metric->name),
        g_strdup_printf("trigger '%s' fired at %s, with %s at %s", condition->text, clock,
                        firing->metric->name,
                        unit_format(firing->metric->unit, firing->value, false).text),
        wall_ns,
        firing->window,
    };
    g_queue_push_tail(&triggers->incidents, incident);
    queue_message(triggers, "%s", incident->summary);
}

/* Whether the store has all of its window, and the code of the functions that were hot in it. */
static bool is_complete(const Incident *incident, const Store *store)
{
    return store_watermark_ns(store) >= incident->window.to_ns &&
           store_span(store).to_ns >= incident->window.to_ns + HOT_CODE_PERIOD_NS;
}

/* Queues the complete incidents for saving or, at the run's end, all of them. */
static void close_incidents(Triggers *triggers, bool run_has_ended)
{
    Incident *incident;
    while ((incident = g_queue_peek_head(&triggers->incidents)) != NULL &&
           (run_has_ended || is_complete(incident, triggers->store))) {
        g_queue_pop_head(&triggers->incidents);
        if (g_thread_pool_unprocessed(triggers->savers) <
            MAX_WAITING_SAVES + triggers->watches->len) {
            incident->snapshot = store_snapshot(triggers->store);
            g_thread_pool_push(triggers->savers, incident, NULL);
        } else {
            queue_message(triggers, "trigger not saved: %s is too slow to keep up",
                          triggers->folder);
            triggers->failed++;
            incident_free(incident);
        }
    }
}

static void take_intervals(Triggers *triggers)
{
    const TimeRange span = store_span(triggers->store);
    if (!triggers->checked && range_length_ns(span) >= SECOND_CHECK_NS)
        check_again(triggers);
    for (guint i = 0; i < triggers->watches->len; i++)
        for (Firing firing; watch_advance(triggers->watches->pdata[i], triggers->store, &firing);)
            open_incident(triggers, triggers->options.conditions->pdata[i], &firing);
}

static gpointer run(gpointer user)
{
    Triggers *triggers = user;
    for (Chunk *chunk; (chunk = channel_pop_waiting(triggers->queue)) != NULL; chunk_unref(chunk)) {
        store_add_chunk(triggers->store, chunk);
        if (chunk_info(chunk)->kind == CHUNK_METRICS)
            take_intervals(triggers);
        close_incidents(triggers, false);
    }
    if (!triggers->checked)
        check_again(triggers);
    close_incidents(triggers, true);
    return NULL;
}

void triggers_start(Triggers *triggers)
{
    triggers->savers = g_thread_pool_new(save, triggers, 1, false, NULL);
    triggers->thread = g_thread_new("trigger", run, triggers);
}

bool triggers_push(Triggers *triggers, Chunk *chunk)
{
    return channel_push(chunk, triggers->queue);
}

GAsyncQueue *triggers_messages(const Triggers *triggers)
{
    return triggers->messages;
}

static void finish(Triggers *triggers)
{
    if (triggers->thread == NULL)
        return;
    channel_close(triggers->queue);
    g_thread_join(g_steal_pointer(&triggers->thread));
    g_thread_pool_free(g_steal_pointer(&triggers->savers), false, true);
}

bool triggers_stop(Triggers *triggers, GError **error)
{
    finish(triggers);
    const uint32_t saved = triggers->saved;
    const uint32_t failed = triggers->failed;
    g_autofree char *folder = g_canonicalize_filename(triggers->folder, NULL);
    if (saved > 0)
        queue_message(triggers, "triggers saved %u file%s in %s", saved, saved == 1 ? "" : "s",
                      folder);
    else if (failed == 0)
        queue_message(triggers, "no trigger fired");
    return failed == 0 || error_set(error, ERROR_FAILED, "triggers could not save %u file%s in %s",
                                    failed, failed == 1 ? "" : "s", folder);
}

void triggers_free(Triggers *triggers)
{
    finish(triggers);
    g_ptr_array_unref(triggers->watches);
    store_free(triggers->store);
    g_async_queue_unref(triggers->messages);
    channel_free(triggers->queue);
    g_free(triggers->folder);
    g_free(triggers);
}

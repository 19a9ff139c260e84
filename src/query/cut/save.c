/* Writes an excerpt, a slice of time at a time: its metrics, samples and process usage. */
#include "drilltop/query/save.h"

#include <math.h>

#include "arguments.h"
#include "drilltop/query/range.h"
#include "drilltop/store/recorder.h"
#include "drilltop/store/writer.h"
#include "live_processes.h"
#include "sample_excerpt.h"

#define SEGMENT_BYTES (UINT64_C(16) << 20)
/* Metrics and profiles are copied a slice at a time, which keeps the file in time order. */
#define SLICE_NS (60 * NS_PER_S)
#define MAX_SLICES 10000
#define ROWS_AT_ONCE 256

typedef struct {
    Store *store;
    Writer *writer;
    const Excerpt *excerpt;
    TimeRange range;
    TimeRange slice;
    GPtrArray *metrics;
    SampleCopy *samples;
    const ArgumentFilter *arguments;
    uint64_t clock_ns; /* how far the wall clock has been followed */
    bool keyframe_due; /* the keyframe's first row was left out, so the next one takes its flag */
} ExcerptCopy;

static void copy_usage(const Usage *usage, const Task *task, void *user)
{
    ExcerptCopy *copy = user;
    copy->keyframe_due = (usage->flags & USAGE_KEYFRAME) != 0 ||
                         (copy->keyframe_due && range_length_ns(usage->range) == 0);
    const Subset *subset = copy->excerpt->subset;
    if (subset != NULL && !subset->has_task(task, subset->user))
        return;
    Usage row = *usage;
    row.flags |= copy->keyframe_due ? USAGE_KEYFRAME : 0;
    copy->keyframe_due = false;
    Task shown = *task;
    shown.command = argument_filter_command(copy->arguments, usage, task);
    writer_add_usage(copy->writer, &row, &shown);
}

static void copy_usage_in_slice(const Usage *usage, const Task *task, void *user)
{
    Usage part = *usage;
    if (usage_cut(&part, ((const ExcerptCopy *)user)->slice))
        copy_usage(&part, task, user);
}

static int64_t clock_offset_ns(const Store *store, uint64_t time_ns)
{
    return store_wall_ns(store, time_ns) - (int64_t)time_ns;
}

/* Finds the moment of each step of the wall clock up to `to_ns`, by bisection. */
static void copy_clock(ExcerptCopy *copy, uint64_t to_ns)
{
    const Store *store = copy->store;
    while (copy->clock_ns < to_ns &&
           clock_offset_ns(store, copy->clock_ns) != clock_offset_ns(store, to_ns)) {
        const int64_t offset_ns = clock_offset_ns(store, copy->clock_ns);
        TimeRange step = {copy->clock_ns, to_ns};
        while (range_length_ns(step) > 1) {
            const uint64_t middle_ns = step.from_ns + range_length_ns(step) / 2;
            *(clock_offset_ns(store, middle_ns) == offset_ns ? &step.from_ns : &step.to_ns) =
                middle_ns;
        }
        copy->clock_ns = step.to_ns;
        writer_set_clock(copy->writer, step.to_ns, store_wall_ns(store, step.to_ns));
    }
    copy->clock_ns = MAX(copy->clock_ns, to_ns);
}

/* When devices and cgroups come and go, few of a store's metrics have values at any one time. */
static GPtrArray *list_living_metrics(const ExcerptCopy *copy, size_t first, size_t count)
{
    const TimeRange range = {store_interval(copy->store, first).from_ns,
                             store_interval(copy->store, first + count - 1).to_ns};
    GPtrArray *living = g_ptr_array_new();
    for (guint i = 0; i < copy->metrics->len; i++) {
        Metric *metric = copy->metrics->pdata[i];
        if (!isnan(range_summarize(copy->store, metric->name, range).mean))
            g_ptr_array_add(living, metric);
    }
    return living;
}

static void copy_intervals(ExcerptCopy *copy, size_t first, size_t count)
{
    g_autoptr(GPtrArray) living = list_living_metrics(copy, first, count);
    const Metric *const *metrics = (const void *)living->pdata;
    const size_t metric_count = living->len;
    g_autofree double *values = g_new(double, (metric_count * count));
    g_autofree Reading *readings = g_new(Reading, metric_count);
    for (size_t i = 0; i < metric_count; i++)
        store_values(copy->store, metrics[i]->name, first, count, &values[i * count]);

    for (size_t row = 0; row < count; row++) {
        size_t present = 0;
        for (size_t i = 0; i < metric_count; i++) {
            if (!isnan(values[i * count + row]))
                readings[present++] = (Reading){metrics[i], values[i * count + row]};
        }
        const TimeRange interval =
            range_intersect(store_interval(copy->store, first + row), copy->range);
        copy_clock(copy, interval.to_ns);
        writer_add_readings(copy->writer, interval, readings, present);
    }
}

/* An interval goes with the slice that it ends in; the last slice also takes the one it cuts. */
static void copy_metrics(ExcerptCopy *copy)
{
    size_t first = store_interval_at(copy->store, copy->slice.from_ns);
    size_t end = store_interval_at(copy->store, copy->slice.to_ns);
    if (copy->slice.to_ns == copy->range.to_ns && end < store_interval_count(copy->store) &&
        range_overlaps(store_interval(copy->store, end), copy->range))
        end++;
    for (; first < end; first += ROWS_AT_ONCE)
        copy_intervals(copy, first, MIN(end - first, ROWS_AT_ONCE));
}

/* Sample times are whole microseconds, so an edge is too, or a sample could change sides. */
static uint64_t round_up_ns(uint64_t time_ns)
{
    return (time_ns + NS_PER_US - 1) / NS_PER_US * NS_PER_US;
}

static void copy_slices(ExcerptCopy *copy)
{
    const TimeRange range = copy->range;
    usage_copy_state(copy->store, range.from_ns, copy_usage, copy);
    const uint64_t slice_ns = round_up_ns(MAX(SLICE_NS, range_length_ns(range) / MAX_SLICES));
    for (uint64_t from_ns = range.from_ns; from_ns < range.to_ns; from_ns += slice_ns) {
        copy->slice = range_intersect(range, (TimeRange){from_ns, from_ns + slice_ns});
        copy_metrics(copy);
        copy_clock(copy, copy->slice.to_ns);
        sample_copy_slice(copy->samples, copy->slice);
        store_each_usage(copy->store, copy->slice, copy_usage_in_slice, copy);
        writer_flush(copy->writer);
    }
}

static GPtrArray *choose_metrics(const Store *store, const Subset *subset)
{
    GPtrArray *metrics = g_ptr_array_new();
    const Metric *metric;
    for (uint32_t i = 0; (metric = store_metric(store, i)) != NULL; i++)
        if (subset == NULL || subset->has_metric(metric, subset->user))
            g_ptr_array_add(metrics, (Metric *)metric);
    return metrics;
}

static void copy_notices(const Store *store, uint32_t first, Writer *writer)
{
    for (uint32_t i = first; store_notice(store, i) != NULL; i++)
        writer_add_notice(writer, store_notice(store, i));
}

static Writer *open_writer(const Store *store, const Excerpt *excerpt,
                           const ArgumentFilter *arguments, uint64_t start_ns, Recorder *recorder)
{
    const RunSpan *run_span = store_run_span_at(store, start_ns);
    Run run = run_span != NULL ? run_span->run : *store_run(store);
    g_autofree char *scope = excerpt->subset != NULL ? g_strdup(excerpt->subset->scope)
                                                     : argument_filter_scope(arguments, &run);
    run.arguments = argument_filter_policy(arguments, &run);
    run.cpu_count = store_run(store)->cpu_count;
    run.scope = scope;
    run.start_ns = start_ns;
    run.start_wall_ns = store_wall_ns(store, start_ns);
    Writer *writer = writer_new(&run, SEGMENT_BYTES, recorder_push_waiting, recorder);
    for (uint32_t i = 0; store_profile(store, i) != NULL; i++)
        writer_add_profile(writer, store_profile(store, i));
    for (size_t i = 0; i < excerpt->notice_count; i++)
        writer_add_notice(writer, &excerpt->notices[i]);
    if (excerpt->subset == NULL)
        copy_notices(store, 0, writer);
    return writer;
}

bool store_save_excerpt(Store *store, const Excerpt *excerpt, const char *path, bool overwrite,
                        GError **error)
{
    Recorder *recorder = recorder_open(path, overwrite, error);
    if (recorder == NULL)
        return false;
    TimeRange range = range_intersect(excerpt->range, store_span(store));
    range = (TimeRange){round_up_ns(range.from_ns), round_up_ns(MAX(range.from_ns, range.to_ns))};
    g_autoptr(ArgumentFilter) arguments = argument_filter_new(store, range, excerpt->arguments);
    g_autoptr(Writer) writer = open_writer(store, excerpt, arguments, range.from_ns, recorder);
    uint32_t notice_count = 0;
    while (store_notice(store, notice_count) != NULL)
        notice_count++;
    g_autoptr(GPtrArray) metrics = choose_metrics(store, excerpt->subset);
    g_autoptr(SampleCopy) samples = sample_copy_new(store, excerpt, range, writer);
    copy_slices(&(ExcerptCopy){store, writer, excerpt, range, .metrics = metrics,
                               .samples = samples, .arguments = arguments,
                               .clock_ns = range.from_ns});
    /* Notices of damage found while copying. They name no process, so a subset gets them too. */
    copy_notices(store, notice_count, writer);
    writer_finish(writer, range.to_ns);
    return recorder_close(recorder, error);
}

bool store_save(Store *store, TimeRange range, const char *path, bool overwrite, GError **error)
{
    return store_save_excerpt(store, &(Excerpt){range}, path, overwrite, error);
}

#include "series.h"

#include <math.h>

#include "drilltop/query/range.h"

static void read_rates(Store *store, const Query *query, const uint64_t *edges_ns, size_t count,
                       double *values)
{
    g_autofree uint64_t *weights = g_new0(uint64_t, count);
    query_timeline(store, query, edges_ns, count, weights);
    const double factor = query->profile->unit == UNIT_NANOSECONDS ? 100 : (double)NS_PER_S;
    for (size_t i = 0; i < count; i++) {
        const TimeRange dot = {edges_ns[i], edges_ns[i + 1]};
        const bool known = range_overlaps(dot, store_span(store)) &&
                           (weights[i] > 0 || !range_is_unrecorded(store, dot));
        values[i] = known ? (double)weights[i] * factor / (double)range_length_ns(dot) : NAN;
    }
}

void series_read(const uint64_t *edges_ns, size_t count, double *values, void *source)
{
    const SeriesSource *from = source;
    if (from->metric != NULL) {
        g_autofree Summary *summaries = g_new(Summary, count);
        store_summarize(from->store, from->metric, edges_ns, count, summaries);
        for (size_t i = 0; i < count; i++)
            values[i] = summaries[i].max;
    } else if (from->of_process) {
        process_timeline(from->store, &from->scope->filter, from->key, edges_ns, count, values);
    } else {
        const Query query = scope_query(from->scope, from->store);
        read_rates(from->store, &query, edges_ns, count, values);
    }
}

/* Moves the values that still hold to their new places. */
static void keep_known(ChartSeries *series, const Timeline *timeline)
{
    const int64_t count = (int64_t)timeline->width * DOTS_PER_CELL;
    const int64_t first_dot = timeline->first_cell * DOTS_PER_CELL;
    const int64_t moved = first_dot - series->first_dot;
    const int64_t first = CLAMP((int64_t)series->known_first - moved, 0, count);
    int64_t end = CLAMP((int64_t)series->known_end - moved, first, count);
    if (series->revision != store_revision(timeline->store)) {
        const int64_t final = timeline_column(timeline, series->final_ns) * DOTS_PER_CELL;
        end = CLAMP(final - 1, first, end);
    }
    if (series->count != (size_t)count || series->cell_ns != timeline->cell_ns) {
        series->values = g_renew(double, series->values, (size_t)count);
        end = first;
    }
    if (end > first)
        memmove(series->values + first, series->values + first + moved,
                (size_t)(end - first) * sizeof(double));
    series->known_first = end > first ? (size_t)first : 0;
    series->known_end = end > first ? (size_t)end : 0;
    series->count = (size_t)count;
    series->first_dot = first_dot;
    series->cell_ns = timeline->cell_ns;
    series->revision = store_revision(timeline->store);
}

static void blank(ChartSeries *series, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        series->values[i] = NAN;
}

/* Reads the dots from `first` to before `end`, as far as the store has data for them. */
static bool fill(ChartSeries *series, const Timeline *timeline, SeriesSource *source, size_t first,
                 size_t end)
{
    blank(series, first, end);
    const TimeRange span = store_span(timeline->store);
    const CellRange columns = timeline_columns(timeline, span);
    const int64_t from = MAX(columns.first * DOTS_PER_CELL, (int64_t)first);
    const int64_t to = MIN((columns.last + 1) * DOTS_PER_CELL, (int64_t)end);
    if (range_length_ns(span) == 0 || from >= to)
        return true;
    if (store_interrupted(source->store))
        return false;
    const size_t count = (size_t)(to - from);
    g_autofree uint64_t *edges_ns = g_new(uint64_t, count + 1);
    for (size_t i = 0; i <= count; i++)
        edges_ns[i] = timeline_edge_ns(timeline, series->first_dot + from + (int64_t)i);
    series_read(edges_ns, count, series->values + from, source);
    if (source->metric != NULL || !store_interrupted(source->store))
        return true;
    blank(series, first, end);
    return false;
}

/* Samples can stretch the span before the counters of that time have come. */
static uint64_t last_poll_ns(const Store *store)
{
    const size_t polls = store_interval_count(store);
    return polls > 0 ? store_interval(store, polls - 1).to_ns : 0;
}

bool series_update(ChartSeries *series, const Timeline *timeline, SeriesSource source)
{
    keep_known(series, timeline);
    series->final_ns =
        source.metric != NULL ? last_poll_ns(source.store) : store_watermark_ns(source.store);
    if (fill(series, timeline, &source, 0, series->known_first))
        series->known_first = 0;
    if (fill(series, timeline, &source, series->known_end, series->count))
        series->known_end = series->count;
    return series->known_end - series->known_first == series->count;
}

Summary series_summarize_metric(ChartSeries *series, const Store *store, const char *metric,
                                TimeRange range)
{
    if (range_length_ns(range) == 0)
        return (Summary){NAN, NAN, NAN};
    const bool final = range.to_ns <= series->summarized_poll_ns ||
                       series->summarized_poll_ns == last_poll_ns(store);
    if (!final || range.from_ns != series->summarized.from_ns ||
        range.to_ns != series->summarized.to_ns) {
        series->summary = range_summarize(store, metric, range);
        series->summarized = range;
        series->summarized_poll_ns = last_poll_ns(store);
    }
    return series->summary;
}

void series_clear(ChartSeries *series)
{
    g_free(series->values);
    *series = (ChartSeries){0};
}

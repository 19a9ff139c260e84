#include "series.h"

#include <math.h>

/* The dots from `first` that have to be queried, and their edges. */
typedef struct {
    size_t first;
    size_t count;
    uint64_t *edges_ns;
} Missing;

/* Moves the values that still hold to their new places, and returns how many lead the series. */
static size_t keep_known(Series *series, const Timeline *timeline)
{
    const size_t count = (size_t)timeline->width * DOTS_PER_CELL;
    const int64_t first_dot = timeline->first_cell * DOTS_PER_CELL;
    const int64_t moved = first_dot - series->first_dot;
    size_t kept = 0;
    if (series->count != count) {
        series->values = g_renew(double, series->values, count);
    } else if (series->cell_ns == timeline->cell_ns && moved >= 0 && moved < (int64_t)count) {
        kept = count - (size_t)moved;
        memmove(series->values, series->values + moved, kept * sizeof(double));
        if (series->revision != store_revision(timeline->store)) {
            const int64_t final = timeline_column(timeline, series->final_ns) * DOTS_PER_CELL;
            kept = (size_t)CLAMP(final - 1, 0, (int64_t)kept);
        }
    }
    series->count = count;
    series->first_dot = first_dot;
    series->cell_ns = timeline->cell_ns;
    series->revision = store_revision(timeline->store);
    return kept;
}

static uint64_t before_end_ns(const Timeline *timeline, uint64_t delay_ns)
{
    const uint64_t end_ns = store_span(timeline->store).to_ns;
    return end_ns - MIN(end_ns, delay_ns);
}

/* Dots from `final_ns` on may yet change, and are queried again when the store does. */
static Missing find_missing(Series *series, const Timeline *timeline, uint64_t final_ns)
{
    const size_t kept = keep_known(series, timeline);
    for (size_t i = kept; i < series->count; i++)
        series->values[i] = NAN;
    const TimeRange span = store_span(timeline->store);
    series->final_ns = final_ns;

    int64_t first = 0;
    int64_t last = 0;
    timeline_columns(timeline, span, &first, &last);
    first = MAX(first * DOTS_PER_CELL, (int64_t)kept);
    last = MIN((last + 1) * DOTS_PER_CELL, (int64_t)series->count);
    if (range_length_ns(span) == 0 || first >= last)
        return (Missing){0};
    Missing missing = {(size_t)first, (size_t)(last - first), NULL};
    missing.edges_ns = g_new(uint64_t, missing.count + 1);
    for (size_t i = 0; i <= missing.count; i++)
        missing.edges_ns[i] = timeline_edge_ns(timeline, series->first_dot + first + (int64_t)i);
    return missing;
}

void series_of_metric(Series *series, const Timeline *timeline, const char *metric)
{
    /* Samples can stretch the span before the counters of that time have come. */
    const size_t polls = store_interval_count(timeline->store);
    const Missing missing = find_missing(
        series, timeline, polls > 0 ? store_interval(timeline->store, polls - 1).to_ns : 0);
    if (missing.count == 0)
        return;
    g_autofree Summary *summaries = g_new(Summary, missing.count);
    store_summarize(timeline->store, metric, missing.edges_ns, missing.count, summaries);
    for (size_t i = 0; i < missing.count; i++)
        series->values[missing.first + i] = summaries[i].max;
    g_free(missing.edges_ns);
}

void series_of_samples(Series *series, const Timeline *timeline, Store *store, const Scope *scope)
{
    const Missing missing =
        find_missing(series, timeline, before_end_ns(timeline, SAMPLE_DELAY_NS));
    if (missing.count == 0)
        return;
    const Query query = scope_query(scope, store);
    g_autofree uint64_t *weights = g_new0(uint64_t, missing.count);
    query_timeline(store, &query, missing.edges_ns, missing.count, weights);
    for (size_t i = 0; i < missing.count; i++) {
        const TimeRange dot = {missing.edges_ns[i], missing.edges_ns[i + 1]};
        if (range_overlaps(dot, store_span(store)))
            series->values[missing.first + i] =
                (double)weights[i] * (double)NS_PER_S / (double)range_length_ns(dot);
    }
    g_free(missing.edges_ns);
}

void series_of_process(Series *series, const Timeline *timeline, Store *store, const Filter *filter,
                       ProcessKey key)
{
    const Missing missing =
        find_missing(series, timeline, before_end_ns(timeline, 2 * USAGE_DELAY_NS));
    if (missing.count > 0)
        process_timeline(store, filter, key, missing.edges_ns, missing.count,
                         series->values + missing.first);
    g_free(missing.edges_ns);
}

void series_clear(Series *series)
{
    g_free(series->values);
    *series = (Series){0};
}

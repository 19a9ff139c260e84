/*
 * The functions of store.h that read metrics. Each page knows the minimum, maximum and mean of its
 * values, so a bucket of any width decodes at most the two pages at its edges, and is exact.
 */
#include "../format/metric_codec.h"
#include "drilltop/base/search.h"
#include "store_state.h"

const Metric *store_metric(const Store *store, uint32_t index)
{
    if (index >= store->series->described->len)
        return NULL;
    return &((const StoredMetric *)g_ptr_array_index(store->series->described, index))->metric;
}

uint32_t store_first_new_metric(const Store *store, uint64_t *seen)
{
    StoredMetric *const *list = (StoredMetric *const *)store->series->described->pdata;
    const guint first = SEARCH_FIRST(i, 0, store->series->described->len, list[i]->serial > *seen);
    *seen = store->series->last_serial;
    return first;
}

const Metric *store_find_metric(const Store *store, const char *name)
{
    const StoredMetric *series = g_hash_table_lookup(store->series->by_name, name);
    return series != NULL ? &series->metric : NULL;
}

size_t store_interval_count(const Store *store)
{
    return pages_row_count(store->series->pages);
}

static const TimeRange *intervals_of(const MetricPage *page)
{
    return &g_array_index(page_intervals(page), TimeRange, 0);
}

TimeRange store_interval(const Store *store, size_t index)
{
    const size_t number = pages_find_row(store->series->pages, index);
    return intervals_of(pages_load(
        store->series->pages, number))[index - pages_span(store->series->pages, number).first_row];
}

/* The first of them that ends after `time_ns`, or the count. */
static size_t find_interval(const TimeRange *intervals, size_t count, uint64_t time_ns)
{
    return SEARCH_FIRST(i, 0, count, intervals[i].to_ns > time_ns);
}

size_t store_interval_at(const Store *store, uint64_t time_ns)
{
    const size_t number = pages_find_time(store->series->pages, time_ns);
    if (number == pages_count(store->series->pages))
        return pages_row_count(store->series->pages);
    const PageSpan span = pages_span(store->series->pages, number);
    if (time_ns <= span.range.from_ns)
        return span.first_row;
    return span.first_row + find_interval(intervals_of(pages_load(store->series->pages, number)),
                                          span.rows, time_ns);
}

/* Reads one series forwards, keeping the values of the page that it last had to decode. */
typedef struct {
    PageSet *pages;
    uint32_t key;
    double scale; /* what its values have to be divided by */
    size_t number;
    double *values;
} SeriesCursor;

static SeriesCursor series_cursor(const Store *store, const char *metric)
{
    const StoredMetric *series = g_hash_table_lookup(store->series->by_name, metric);
    return (SeriesCursor){store->series->pages, series != NULL ? series->key : PAGE_NO_KEY,
                          codes_scale(series != NULL ? series->metric.decimals : 0), 0, NULL};
}

/* Returns the page's intervals. */
static const TimeRange *enter_page(SeriesCursor *cursor, size_t number)
{
    const MetricPage *page = pages_load(cursor->pages, number);
    if (cursor->values == NULL || cursor->number != number) {
        cursor->number = number;
        cursor->values = g_renew(double, cursor->values, page_intervals(page)->len);
        page_values(page, cursor->key, cursor->values);
    }
    return intervals_of(page);
}

void store_values(const Store *store, const char *metric, size_t first, size_t count,
                  double *values)
{
    SeriesCursor cursor = series_cursor(store, metric);
    const size_t stored = MIN(count, MAX(pages_row_count(store->series->pages), first) - first);
    for (size_t done = 0; done < stored;) {
        const size_t number = pages_find_row(store->series->pages, first + done);
        const PageSpan span = pages_span(store->series->pages, number);
        enter_page(&cursor, number);
        for (size_t row = first + done - span.first_row; row < span.rows && done < stored; row++)
            values[done++] = cursor.values[row] / cursor.scale;
    }
    for (size_t i = stored; i < count; i++)
        values[i] = NAN;
    g_free(cursor.values);
}

static MetricStats stats_in_bucket(SeriesCursor *cursor, size_t number, TimeRange bucket)
{
    const PageSpan span = pages_span(cursor->pages, number);
    const MetricStats whole = pages_stats(cursor->pages, number, cursor->key);
    if (whole.covered_ns == 0 || range_covers(bucket, span.range))
        return whole;
    if (whole.min == whole.max && whole.covered_ns == (double)range_length_ns(span.range))
        return stats_of(whole.min, range_length_ns(range_intersect(span.range, bucket)));

    const TimeRange *intervals = enter_page(cursor, number);
    MetricStats stats = STATS_EMPTY;
    for (size_t row = find_interval(intervals, span.rows, bucket.from_ns);
         row < span.rows && intervals[row].from_ns < bucket.to_ns; row++) {
        if (!isnan(cursor->values[row]))
            stats_add(&stats, stats_of(cursor->values[row],
                                       range_length_ns(range_intersect(intervals[row], bucket))));
    }
    return stats;
}

void store_summarize(const Store *store, const char *metric, const uint64_t *edges_ns, size_t count,
                     Summary *summaries)
{
    SeriesCursor cursor = series_cursor(store, metric);
    for (size_t i = 0; i < count; i++) {
        const TimeRange bucket = {edges_ns[i], edges_ns[i + 1]};
        MetricStats stats = STATS_EMPTY;
        for (size_t number = pages_find_time(store->series->pages, bucket.from_ns);
             number < pages_count(store->series->pages) &&
             range_overlaps(pages_span(store->series->pages, number).range, bucket);
             number++)
            stats_add(&stats, stats_in_bucket(&cursor, number, bucket));
        summaries[i] = stats.covered_ns > 0
                           ? (Summary){stats.min / cursor.scale, stats.max / cursor.scale,
                                       stats.weighted / stats.covered_ns / cursor.scale}
                           : (Summary){NAN, NAN, NAN};
    }
    g_free(cursor.values);
}

#include "series.h"

#include "../format/metric_codec.h"
#include "../format/readings.h"
#include "drilltop/base/search.h"

typedef struct {
    uint32_t key;  /* of its columns in the pages */
    Metric metric; /* its name is NULL until it is described */
    uint32_t latest_id;
    uint64_t serial;  /* its place among all that were ever described, from 1 */
    uint64_t seen_ns; /* when it was last described or given values */
} StoredMetric;

struct SeriesSet {
    PageSet *pages;
    uint32_t next_key;
    uint64_t last_serial;
    uint64_t now_ns;
    bool overflowed;
    GHashTable *by_key; /* owns every StoredMetric */
    GHashTable *by_id;
    GHashTable *by_name;
    GPtrArray *described; /* in order of appearance */
};

static void free_series(gpointer user)
{
    StoredMetric *series = user;
    g_free((char *)series->metric.name);
    g_free((char *)series->metric.title);
    g_free((char *)series->metric.profile);
    g_free(series);
}

static StoredMetric *add_series(SeriesSet *set, uint32_t key)
{
    StoredMetric *series = g_new0(StoredMetric, 1);
    series->key = key;
    g_hash_table_insert(set->by_key, GUINT_TO_POINTER(key), series);
    return series;
}

static void bind_id(const SeriesSet *set, uint32_t id, StoredMetric *series)
{
    g_hash_table_insert(set->by_id, GUINT_TO_POINTER(id), series);
    series->latest_id = id;
}

/* NULL past the limit. */
static StoredMetric *series_for_id(SeriesSet *set, uint32_t id)
{
    StoredMetric *series = g_hash_table_lookup(set->by_id, GUINT_TO_POINTER(id));
    if (series != NULL)
        return series;
    if (g_hash_table_size(set->by_key) >= MAX_TABLE_ENTRIES) {
        set->overflowed = true;
        return NULL;
    }
    series = add_series(set, set->next_key++);
    bind_id(set, id, series);
    return series;
}

static uint32_t key_of(uint32_t id, void *user)
{
    SeriesSet *set = user;
    StoredMetric *series = series_for_id(set, id);
    if (series == NULL)
        return PAGE_NO_KEY;
    series->seen_ns = set->now_ns;
    return series->key;
}

static SeriesSet *set_without_pages(void)
{
    SeriesSet *set = g_new0(SeriesSet, 1);
    set->by_key = g_hash_table_new_full(NULL, NULL, NULL, free_series);
    set->by_id = g_hash_table_new(NULL, NULL);
    set->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    set->described = g_ptr_array_new();
    return set;
}

SeriesSet *series_new(void)
{
    SeriesSet *set = set_without_pages();
    set->pages = pages_new(key_of, set);
    return set;
}

void series_free(SeriesSet *set)
{
    pages_free(set->pages);
    g_hash_table_unref(set->by_id);
    g_hash_table_unref(set->by_name);
    g_hash_table_unref(set->by_key);
    g_ptr_array_unref(set->described);
    g_free(set);
}

PageSet *series_pages(const SeriesSet *set)
{
    return set->pages;
}

static void name_series(SeriesSet *set, StoredMetric *series, const Metric *metric)
{
    series->metric = *metric;
    series->metric.name = g_strdup(metric->name);
    series->metric.title = g_strdup(metric->title);
    series->metric.profile = g_strdup(metric->profile);
    g_hash_table_insert(set->by_name, (gpointer)series->metric.name, series);
    series->serial = ++set->last_serial;
    g_ptr_array_add(set->described, series);
}

void series_set_time(SeriesSet *set, uint64_t time_ns)
{
    set->now_ns = MAX(set->now_ns, time_ns);
}

void series_describe(SeriesSet *set, uint32_t id, const Metric *metric)
{
    StoredMetric *series = g_hash_table_lookup(set->by_name, metric->name);
    if (series != NULL)
        bind_id(set, id, series);
    else if ((series = series_for_id(set, id)) == NULL)
        return;
    if (series->metric.name == NULL)
        name_series(set, series, metric);
    series->seen_ns = set->now_ns;
}

bool series_overflowed(const SeriesSet *set)
{
    return set->overflowed;
}

static void copy_id(gpointer id, gpointer series, gpointer user)
{
    SeriesSet *copy = user;
    StoredMetric *twin =
        g_hash_table_lookup(copy->by_key, GUINT_TO_POINTER(((StoredMetric *)series)->key));
    if (twin != NULL)
        g_hash_table_insert(copy->by_id, id, twin);
}

SeriesSet *series_copy(const SeriesSet *set)
{
    SeriesSet *copy = set_without_pages();
    copy->pages = pages_copy(set->pages, copy);
    copy->next_key = set->next_key;
    for (guint i = 0; i < set->described->len; i++) {
        const StoredMetric *series = g_ptr_array_index(set->described, i);
        name_series(copy, add_series(copy, series->key), &series->metric);
    }
    g_hash_table_foreach(set->by_id, copy_id, copy);
    return copy;
}

static gboolean is_stale(gpointer key G_GNUC_UNUSED, gpointer series, gpointer time_ns)
{
    return ((const StoredMetric *)series)->seen_ns < *(const uint64_t *)time_ns;
}

/* A writer never goes back to an id once it has given the metric another. */
static gboolean is_stale_id(gpointer id, gpointer series, gpointer time_ns)
{
    return is_stale(id, series, time_ns) ||
           GPOINTER_TO_UINT(id) != ((const StoredMetric *)series)->latest_id;
}

void series_drop_before(SeriesSet *set, uint64_t time_ns)
{
    pages_drop_before(set->pages, time_ns);
    guint kept = 0;
    for (guint i = 0; i < set->described->len; i++) {
        if (!is_stale(NULL, set->described->pdata[i], &time_ns))
            set->described->pdata[kept++] = set->described->pdata[i];
    }
    g_ptr_array_set_size(set->described, (gint)kept);
    g_hash_table_foreach_remove(set->by_id, is_stale_id, &time_ns);
    g_hash_table_foreach_remove(set->by_name, is_stale, &time_ns);
    g_hash_table_foreach_remove(set->by_key, is_stale, &time_ns);
}

uint64_t series_memory_bytes(const SeriesSet *set)
{
    return pages_memory_bytes(set->pages) +
           (uint64_t)g_hash_table_size(set->by_key) * METRIC_MEMORY_BYTES;
}

const Metric *series_metric(const SeriesSet *set, uint32_t index)
{
    if (index >= set->described->len)
        return NULL;
    return &((const StoredMetric *)g_ptr_array_index(set->described, index))->metric;
}

uint32_t series_first_new_metric(const SeriesSet *set, uint64_t *seen)
{
    StoredMetric *const *list = (StoredMetric *const *)set->described->pdata;
    const guint first = SEARCH_FIRST(i, 0, set->described->len, list[i]->serial > *seen);
    *seen = set->last_serial;
    return first;
}

const Metric *series_find_metric(const SeriesSet *set, const char *name)
{
    const StoredMetric *series = g_hash_table_lookup(set->by_name, name);
    return series != NULL ? &series->metric : NULL;
}

static const TimeRange *intervals_of(const MetricPage *page)
{
    return &g_array_index(page_intervals(page), TimeRange, 0);
}

TimeRange series_interval(const SeriesSet *set, size_t index)
{
    const size_t number = pages_find_row(set->pages, index);
    return intervals_of(
        pages_load(set->pages, number))[index - pages_span(set->pages, number).first_row];
}

/* The first of them that ends after `time_ns`, or the count. */
static size_t find_interval(const TimeRange *intervals, size_t count, uint64_t time_ns)
{
    return SEARCH_FIRST(i, 0, count, intervals[i].to_ns > time_ns);
}

size_t series_interval_at(const SeriesSet *set, uint64_t time_ns)
{
    const size_t number = pages_find_time(set->pages, time_ns);
    if (number == pages_count(set->pages))
        return pages_row_count(set->pages);
    const PageSpan span = pages_span(set->pages, number);
    if (time_ns <= span.range.from_ns)
        return span.first_row;
    return span.first_row +
           find_interval(intervals_of(pages_load(set->pages, number)), span.rows, time_ns);
}

/* Reads one series forwards, keeping the values of the page that it last had to decode. */
typedef struct {
    PageSet *pages;
    uint32_t key;
    double scale; /* what its values have to be divided by */
    size_t number;
    double *values;
} SeriesCursor;

static SeriesCursor cursor_start(const SeriesSet *set, const char *metric)
{
    const StoredMetric *series = g_hash_table_lookup(set->by_name, metric);
    return (SeriesCursor){set->pages, series != NULL ? series->key : PAGE_NO_KEY,
                          codes_scale(series != NULL ? series->metric.decimals : 0), 0, NULL};
}

/* Returns the page's intervals. */
static const TimeRange *cursor_enter(SeriesCursor *cursor, size_t number)
{
    const MetricPage *page = pages_load(cursor->pages, number);
    if (cursor->values == NULL || cursor->number != number) {
        cursor->number = number;
        cursor->values = g_renew(double, cursor->values, page_intervals(page)->len);
        page_values(page, cursor->key, cursor->values);
    }
    return intervals_of(page);
}

void series_values(const SeriesSet *set, const char *metric, size_t first, size_t count,
                   double *values)
{
    SeriesCursor cursor = cursor_start(set, metric);
    const size_t stored = MIN(count, MAX(pages_row_count(set->pages), first) - first);
    for (size_t done = 0; done < stored;) {
        const size_t number = pages_find_row(set->pages, first + done);
        const PageSpan span = pages_span(set->pages, number);
        cursor_enter(&cursor, number);
        for (size_t row = first + done - span.first_row; row < span.rows && done < stored; row++)
            values[done++] = cursor.values[row] / cursor.scale;
    }
    for (size_t i = stored; i < count; i++)
        values[i] = NAN;
    g_free(cursor.values);
}

static MetricStats sum_part(SeriesCursor *cursor, size_t number, TimeRange bucket)
{
    const PageSpan span = pages_span(cursor->pages, number);
    const MetricStats whole = pages_stats(cursor->pages, number, cursor->key);
    if (whole.covered_ns == 0 || range_covers(bucket, span.range))
        return whole;
    if (whole.min == whole.max && whole.covered_ns == (double)range_length_ns(span.range))
        return stats_of(whole.min, range_length_ns(range_intersect(span.range, bucket)));

    const TimeRange *intervals = cursor_enter(cursor, number);
    MetricStats sums = STATS_EMPTY;
    for (size_t row = find_interval(intervals, span.rows, bucket.from_ns);
         row < span.rows && intervals[row].from_ns < bucket.to_ns; row++) {
        if (!isnan(cursor->values[row]))
            stats_add(&sums, stats_of(cursor->values[row],
                                      range_length_ns(range_intersect(intervals[row], bucket))));
    }
    return sums;
}

void series_summarize(const SeriesSet *set, const char *metric, const uint64_t *edges_ns,
                      size_t count, Summary *summaries)
{
    SeriesCursor cursor = cursor_start(set, metric);
    for (size_t i = 0; i < count; i++) {
        const TimeRange bucket = {edges_ns[i], edges_ns[i + 1]};
        MetricStats sums = STATS_EMPTY;
        for (size_t number = pages_find_time(set->pages, bucket.from_ns);
             number < pages_count(set->pages) &&
             range_overlaps(pages_span(set->pages, number).range, bucket);
             number++)
            stats_add(&sums, sum_part(&cursor, number, bucket));
        summaries[i] = sums.covered_ns > 0
                           ? (Summary){sums.min / cursor.scale, sums.max / cursor.scale,
                                       sums.weighted / sums.covered_ns / cursor.scale}
                           : (Summary){NAN, NAN, NAN};
    }
    g_free(cursor.values);
}

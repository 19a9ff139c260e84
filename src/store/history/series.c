#include "series.h"

#include "../format/readings.h"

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

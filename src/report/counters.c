/* `counters`: the values of metrics over time. */
#include <math.h>

#include "drilltop/query/range.h"
#include "header.h"

/* Values are fetched this many intervals at a time. */
#define BATCH 1024

typedef struct {
    const Store *store;
    const Metric *const *metrics;
    size_t metric_count;
    TimeRange range;
    size_t first; /* the intervals to list */
    size_t count;
    bool ascii;
} CounterReport;

static Cell cell_reading(const CounterReport *series, const Metric *metric, double value)
{
    return cell_measure(value, metric->unit, series->ascii);
}

static uint64_t end_ns(const CounterReport *series, size_t index)
{
    return store_interval(series->store, series->first + index).to_ns;
}

/* The end of time before this interval that was dropped or not recorded; 0 where there is none. */
static uint64_t pause_end_ns(const CounterReport *series, size_t index)
{
    const uint64_t from_ns = store_interval(series->store, series->first + index).from_ns;
    return index > 0 && from_ns > end_ns(series, index - 1) ? from_ns : 0;
}

static void put_point(JsonStream *json, const CounterReport *series, uint64_t time_ns, double value)
{
    json_stream_put(
        json, NULL,
        json_pack("[fo]", window_seconds(series->store, time_ns), json_from_real(value)));
}

static void put_points(JsonStream *json, const CounterReport *series, const Metric *metric)
{
    json_stream_open(json, "points", '[');
    for (size_t done = 0; done < series->count; done += BATCH) {
        double values[BATCH];
        const size_t count = MIN(BATCH, series->count - done);
        store_values(series->store, metric->name, series->first + done, count, values);
        for (size_t i = 0; i < count; i++) {
            if (pause_end_ns(series, done + i) != 0)
                put_point(json, series, pause_end_ns(series, done + i), NAN);
            put_point(json, series, end_ns(series, done + i), values[i]);
        }
    }
    json_stream_close(json, ']');
}

static void put_json(JsonStream *json, const CounterReport *series)
{
    json_stream_open(json, "series", '[');
    for (size_t i = 0; i < series->metric_count; i++) {
        const Metric *metric = series->metrics[i];
        const Summary summary = range_summarize(series->store, metric->name, series->range);
        json_stream_open(json, NULL, '{');
        json_stream_put(json, "name", json_from_raw(metric->name));
        json_stream_put(json, "unit", json_from_raw(unit_name(metric->unit)));
        json_stream_put(json, "min", json_from_real(summary.min));
        json_stream_put(json, "mean", json_from_real(summary.mean));
        json_stream_put(json, "max", json_from_real(summary.max));
        put_points(json, series, metric);
        json_stream_close(json, '}');
    }
    json_stream_close(json, ']');
}

static void put_summaries(Document *document, const CounterReport *series)
{
    static const Column columns[] = {
        {.title = "metric", .left = true}, {.title = "min"}, {.title = "mean"}, {.title = "max"}};
    table_begin(document, NULL, columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < series->metric_count; i++) {
        const Metric *metric = series->metrics[i];
        const Summary summary = range_summarize(series->store, metric->name, series->range);
        table_row(document,
                  (Cell[]){cell_text(metric->name), cell_reading(series, metric, summary.min),
                           cell_reading(series, metric, summary.mean),
                           cell_reading(series, metric, summary.max)});
    }
    table_end(document);
}

/* Fills in the first two cells. */
static void put_timed_row(Document *document, const CounterReport *series, uint64_t time_ns,
                          Cell *cells)
{
    g_autofree char *clock = window_clock_time(series->store, time_ns);
    cells[0] = cell_seconds(window_seconds(series->store, time_ns));
    cells[1] = cell_text(clock);
    table_row(document, cells);
}

/* A row for each interval and a column for each metric. */
static void put_values(Document *document, const CounterReport *series)
{
    enum {
        TIME_COLUMNS = 2
    };
    const size_t width = TIME_COLUMNS + series->metric_count;
    g_autofree Column *columns = g_new(Column, width);
    g_autofree Cell *cells = g_new(Cell, width);
    g_autofree double *values = g_new(double, (BATCH * series->metric_count));
    columns[0] = (Column){"time_s", "time", false};
    columns[1] = (Column){"clock", "clock", true};
    for (size_t m = 0; m < series->metric_count; m++)
        columns[TIME_COLUMNS + m] =
            (Column){series->metrics[m]->name, series->metrics[m]->name, false};

    table_begin(document, NULL, columns, width);
    for (size_t i = 0; i < series->count; i++) {
        if (pause_end_ns(series, i) != 0) {
            for (size_t m = 0; m < series->metric_count; m++)
                cells[TIME_COLUMNS + m] = cell_reading(series, series->metrics[m], NAN);
            put_timed_row(document, series, pause_end_ns(series, i), cells);
        }
        for (size_t m = 0; m < series->metric_count; m++) {
            const Metric *metric = series->metrics[m];
            double *batch = &values[m * BATCH];
            if (i % BATCH == 0)
                store_values(series->store, metric->name, series->first + i,
                             MIN(BATCH, series->count - i), batch);
            cells[TIME_COLUMNS + m] = cell_reading(series, metric, batch[i % BATCH]);
        }
        put_timed_row(document, series, end_ns(series, i), cells);
    }
    table_end(document);
}

void report_counters(const Output *output, const Store *store, const Metric *const *metrics,
                     TimeRange range, bool list_values)
{
    CounterReport series = {
        .store = store, .metrics = metrics, .range = range, .ascii = output->ascii};
    while (metrics[series.metric_count] != NULL)
        series.metric_count++;
    series.first = store_interval_at(store, range.from_ns);
    size_t end = store_interval_at(store, range.to_ns);
    if (end < store_interval_count(store) && store_interval(store, end).from_ns < range.to_ns)
        end++;
    series.count = rows_allowed(output, end - series.first);

    /* JSON's header tells of damage, and that in a large file is found only by reading. */
    for (size_t i = 0; output->format == FORMAT_JSON && i < series.count; i++)
        store_interval(store, series.first + i);

    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_range(document, store, range);
    if (output->format == FORMAT_TEXT)
        put_summaries(document, &series);
    if (output->format == FORMAT_JSON)
        put_json(document_json(document), &series);
    else if (output->format == FORMAT_CSV || list_values)
        put_values(document, &series);
    else
        return;
    rows_put_omitted(document, end - series.first - series.count, "--limit 0");
}

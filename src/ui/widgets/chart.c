#include "chart.h"

#include <math.h>

#include "captions.h"
#include "drilltop/base/text.h"
#include "plot.h"

/*
 * A percent scale covers at least this many CPUs' share of the machine, so that noise looks small.
 */
#define MIN_SCALE_CPUS 4.0

typedef struct {
    Canvas *canvas;
    Store *store;
    const Timeline *timeline;
    Rect gutter;
    Rect plot;
    bool focused;
} ChartPanel;

static Rect gutter_line(const ChartPanel *panel, int row)
{
    Rect rest = panel->gutter;
    rect_take_top(&rest, row);
    rect_take_left(&rest, 2);
    rect_take_right(&rest, 1);
    return rect_take_top(&rest, 1);
}

/* The top of the scale goes beside the title, or into the plot if the title leaves no room. */
static void draw_title(const ChartPanel *panel, const char *title, const char *top_caption)
{
    Canvas *canvas = panel->canvas;
    Rect line = gutter_line(panel, 0);
    if (panel->focused && line.height > 0)
        canvas_put(canvas, panel->gutter.x, line.y, ROLE_ACCENT, U'▸');
    canvas_text(canvas, &line, panel->focused ? ROLE_ACCENT : ROLE_TITLE, title);
    if ((int)text_width(top_caption) < line.width)
        canvas_text_right(canvas, &line, ROLE_FAINT, top_caption);
    else
        plot_note(canvas, panel->plot, ROLE_FAINT, top_caption);
}

static void draw_edge(const ChartPanel *panel)
{
    Rect gutter = panel->gutter;
    Rect edge = rect_take_right(&gutter, 1);
    const Role role = panel->focused ? ROLE_ACCENT : ROLE_LINE;
    canvas_fill(panel->canvas, rect_take_top(&edge, 1), role, U'┐');
    canvas_fill(panel->canvas, rect_take_bottom(&edge, 1), role, U'┘');
    canvas_fill(panel->canvas, edge, role, U'│');
}

static Role value_role(const Metric *metric, Summary summary)
{
    if (metric->critical != 0 && summary.max >= metric->critical)
        return ROLE_DANGER;
    if ((metric->high != 0 && summary.max >= metric->high) ||
        (metric->low != 0 && summary.min < metric->low))
        return ROLE_WARNING;
    return ROLE_TEXT;
}

static void draw_series(const ChartPanel *panel, const Metric *metric, const double *values,
                        Summary summary, Role role, double min_high)
{
    Canvas *canvas = panel->canvas;
    const size_t count = (size_t)panel->plot.width * DOTS_PER_CELL;
    const PlotScale scale = plot_scale(values, count, metric, min_high);
    plot_draw(canvas, panel->plot, values, scale, role);
    draw_title(panel, metric->title, unit_format(metric->unit, scale.high, canvas->ascii).text);
    plot_draw_limits(canvas, panel->plot, metric, scale);

    const ShortText value = unit_format(metric->unit, summary.max, canvas->ascii);
    const ShortText mean = unit_format(metric->unit, summary.mean, canvas->ascii);
    const bool varies = strcmp(value.text, mean.text) != 0;
    for (int row = 1; row < panel->gutter.height; row++) {
        Rect line = gutter_line(panel, row);
        if (row == 1)
            canvas_printf(canvas, &line, value_role(metric, summary), "%s%s", varies ? "max " : "",
                          isnan(summary.max) ? "no data" : value.text);
        if (row == 2 && varies)
            canvas_printf(canvas, &line, ROLE_FAINT, "avg %s", mean.text);
        const ShortText low = unit_format(metric->unit, scale.low, canvas->ascii);
        const char *bottom = scale.low == 0 ? "0" : low.text;
        if (row == panel->gutter.height - 1 && (int)text_width(bottom) < line.width)
            canvas_text_right(canvas, &line, ROLE_FAINT, bottom);
    }
}

static Summary read_out(const ChartPanel *panel, ChartSeries *series, const char *metric)
{
    return series_summarize_metric(series, panel->store, metric, timeline_readout(panel->timeline));
}

/* Says that the values are still being read: a blank plot would look like a gap in the data. */
static void draw_unread(const ChartPanel *panel, const char *title)
{
    draw_title(panel, title, "");
    plot_note(panel->canvas, panel->plot, ROLE_FAINT, " " CAPTION_READING);
}

/* The least that the top of a metric's scale may be, so that noise does not fill the plot. */
static double least_scale(const Store *store, Unit unit)
{
    const double cpus = MAX(store_run(store)->cpu_count, 1);
    return unit == UNIT_PERCENT            ? CLAMP(100 * MIN_SCALE_CPUS / cpus, 10, 100)
           : unit == UNIT_COUNT            ? 2
           : unit == UNIT_PER_SECOND       ? 10
           : unit == UNIT_BYTES_PER_SECOND ? 64 * 1024
                                           : 0;
}

static Summary summarize_window(const ChartPanel *panel, const double *values, size_t count)
{
    const CellRange columns = timeline_columns(panel->timeline, timeline_window(panel->timeline));
    Summary summary = {NAN, NAN, NAN};
    double sum = 0;
    size_t summed = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t column = (int64_t)(i / DOTS_PER_CELL);
        if (column >= columns.first && column <= columns.last && !isnan(values[i])) {
            sum += values[i];
            summary = (Summary){0, fmax(summary.max, values[i]), sum / (double)++summed};
        }
    }
    return summary;
}

static void draw_single(const ChartPanel *panel, Chart *chart, Role role)
{
    ChartSeries *series = &chart->series;
    const Metric *metric = chart_metric(chart, panel->store);
    if (metric == NULL)
        return;
    if (!series_update(series, panel->timeline, chart_source(chart, panel->store)))
        draw_unread(panel, metric->title);
    else if (chart->kind == CHART_METRIC)
        draw_series(panel, metric, series->values, read_out(panel, series, chart->name),
                    strcmp(chart->name, "cpu.busy") == 0 ? ROLE_HEAT : role,
                    least_scale(panel->store, metric->unit));
    else
        draw_series(panel, metric, series->values,
                    summarize_window(panel, series->values, series->count), role,
                    chart->kind == CHART_SAMPLES ? 1 : 2);
}

static int hottest_first(const void *a, const void *b)
{
    const double left = *(const double *)a;
    const double right = *(const double *)b;
    return (left < right) - (left > right);
}

/*
 * With more CPUs than rows, each column is sorted, busiest on top, and a row shows the busiest of
 * its share of them. One hot CPU and all of them hot then look different at any count.
 */
static void draw_heat_column(const ChartPanel *panel, const GArray *cores, int x, double *percents)
{
    const guint rows = (guint)panel->plot.height;
    guint count = 0;
    for (guint i = 0; i < cores->len; i++) {
        const double *dots =
            g_array_index(cores, CoreSeries, i).series.values + (size_t)x * DOTS_PER_CELL;
        percents[count] = fmax(dots[0], dots[1]);
        count += cores->len <= rows || !isnan(percents[count]);
    }
    if (cores->len > rows)
        qsort(percents, count, sizeof *percents, hottest_first);
    for (guint row = 0; row < rows; row++) {
        const guint rank = cores->len > rows ? row * cores->len / rows : row;
        if (rank < count)
            plot_draw_heat(panel->canvas, panel->plot.x + x, panel->plot.y + (int)row,
                           percents[rank]);
    }
}

static void draw_each_core(const ChartPanel *panel, GArray *cores)
{
    for (guint i = 0; i < cores->len; i++) {
        CoreSeries *core = &g_array_index(cores, CoreSeries, i);
        const double percent = read_out(panel, &core->series, core->metric).mean;
        Rect line = gutter_line(panel, (int)i);
        g_autofree char *text =
            g_strdup_printf("%u:%6s", core->number, unit_format(UNIT_PERCENT, percent, true).text);
        canvas_text_right(panel->canvas, &line, ROLE_TEXT, text);
    }
    draw_title(panel, CORES_TITLE, "");
}

/* For the pane's window rather than the newest reading, so that both name the same CPU. */
static void draw_busiest_core(const ChartPanel *panel, const Charts *charts)
{
    g_autofree char *title = g_strdup_printf("%u CPUs", charts->cores->len);
    draw_title(panel, title, "busiest");
    Rect line = gutter_line(panel, panel->gutter.height - 1);
    if (panel->gutter.height > 2)
        canvas_text_right(panel->canvas, &line, ROLE_FAINT, "idlest");
    const TimeRange window = timeline_window(panel->timeline);
    CoreSeries *busiest = charts_busiest_core(charts, window);
    if (busiest == NULL)
        return;
    line = gutter_line(panel, 1);
    const double percent = charts_core_load(charts, busiest, window).mean;
    canvas_printf(panel->canvas, &line, ROLE_TEXT, "%s on CPU %u",
                  unit_format(UNIT_PERCENT, percent, true).text, busiest->number);
}

static void draw_cores(const ChartPanel *panel, const Charts *charts)
{
    GArray *cores = charts->cores;
    for (guint i = 0; i < cores->len; i++) {
        CoreSeries *core = &g_array_index(cores, CoreSeries, i);
        if (!series_update(&core->series, panel->timeline,
                           (SeriesSource){panel->store, core->metric})) {
            draw_unread(panel, CORES_TITLE);
            return;
        }
    }
    g_autofree double *percents = g_new(double, cores->len);
    for (int x = 0; x < panel->plot.width; x++)
        draw_heat_column(panel, cores, x, percents);
    if (cores->len > (guint)panel->plot.height)
        draw_busiest_core(panel, charts);
    else
        draw_each_core(panel, cores);
}

void chart_draw(Canvas *canvas, Rect area, Store *store, const Timeline *timeline, Charts *charts,
                guint index)
{
    const Rect plot = rect_take_right(&area, timeline->width);
    const ChartPanel panel = {canvas, store, timeline, area, plot, index == charts->focus};
    Chart *chart = charts_at(charts, index);
    draw_edge(&panel);
    if (chart->kind == CHART_CORES)
        draw_cores(&panel, charts);
    else
        draw_single(&panel, chart, ROLE_CHART + index % CHART_ROLES);
}

#include "data_views.h"

#include <inttypes.h>
#include <math.h>

#include "captions.h"
#include "plot.h"

#define SHARE_WIDTH 6
#define COUNT_WIDTH 8
#define KIND_WIDTH 7
#define ADDRESS_WIDTH 12
#define KERNEL_ADDRESS_WIDTH 16
#define STRIDE_WIDTH 11
#define RANGE_WIDTH 19
#define BAR_WIDTH 12
#define WIDE_SCREEN 110
#define SCALE_WIDTH 11

static int band_caption_width(Rect area)
{
    return MIN(area.width * 2 / 5 + 4, 60);
}

DataGrid data_views_grid(Rect area)
{
    return (DataGrid){(uint32_t)MAX(area.width - band_caption_width(area) - 2, 1),
                      (uint32_t)MAX(area.height - 2, 1)};
}

static void draw_name(Canvas *canvas, Rect *line, int width, Role role, const char *name)
{
    Rect column = rect_take_left(line, MAX(width, 0));
    rect_take_left(line, 1);
    canvas_name(canvas, &column, role, name);
}

static void draw_share(Canvas *canvas, Rect *line, const DataSurvey *survey, DataAmount amount,
                       int bar_width)
{
    canvas_number(canvas, line, SHARE_WIDTH, ROLE_TEXT,
                  caption_share(amount.weight, survey->total.weight).text);
    canvas_number(canvas, line, COUNT_WIDTH, ROLE_FAINT, unit_format_exact(amount.samples).text);
    plot_draw_bar(canvas, line, bar_width, amount.weight, survey->total.weight);
}

static void draw_share_heading(Canvas *canvas, Rect *line, int bar_width)
{
    canvas_number(canvas, line, SHARE_WIDTH, ROLE_FAINT, "share");
    canvas_number(canvas, line, COUNT_WIDTH, ROLE_FAINT, "samples");
    rect_take_left(line, bar_width);
}

static ShortText caption_cycles(DataAmount amount)
{
    return unit_format(UNIT_COUNT, round(data_mean_cycles(amount)), true);
}

static void draw_address(Canvas *canvas, Rect *line, int width, uint64_t address)
{
    g_autofree char *hex = g_strdup_printf("%" PRIx64, address);
    canvas_number(canvas, line, width, ROLE_TEXT, hex);
}

static int address_width(const GArray *spots)
{
    for (guint i = 0; i < spots->len; i++)
        if (g_array_index(spots, DataSpot, i).start >> (4 * ADDRESS_WIDTH) != 0)
            return KERNEL_ADDRESS_WIDTH;
    return ADDRESS_WIDTH;
}

static Role object_role(const DataObject *object)
{
    if (object->kind == OBJECT_UNKNOWN)
        return ROLE_FAINT;
    return object->kind == OBJECT_KERNEL ? ROLE_KERNEL : ROLE_ACCENT;
}

static void draw_spots(Canvas *canvas, Rect area, const DataSurvey *survey, RowList *list)
{
    const bool places = survey->view != DATA_OBJECTS;
    const bool timed = survey->total.timed_weight > 0;
    const int bar_width = area.width >= WIDE_SCREEN ? BAR_WIDTH : 0;
    const int hex_width = address_width(survey->spots);
    Rect line = rect_take_line(&area);
    draw_share_heading(canvas, &line, bar_width);
    if (timed)
        canvas_number(canvas, &line, KIND_WIDTH, ROLE_FAINT, "cycles");
    if (places)
        canvas_number(canvas, &line, hex_width, ROLE_FAINT, "address");
    canvas_column(canvas, &line, KIND_WIDTH, ROLE_FAINT, places ? "threads" : "kind");
    /* Pages and lines mostly lie in objects with short names, such as [heap]. */
    const int object_width = places ? line.width / 5 : line.width / 3;
    const int owner_width = places ? line.width * 3 / 10 : line.width / 4;
    canvas_column(canvas, &line, object_width, ROLE_FAINT, "object");
    canvas_column(canvas, &line, owner_width, ROLE_FAINT, places ? "process" : "in");
    canvas_text(canvas, &line, ROLE_FAINT, "touched by");

    list_layout(list, survey->spots->len, area);
    for (guint row = list->top; list_line(list, canvas, row, &line); row++) {
        const DataSpot *spot = &g_array_index(survey->spots, DataSpot, row);
        const DataObject *object = spot->object;
        draw_share(canvas, &line, survey, spot->amount, bar_width);
        if (timed)
            canvas_number(canvas, &line, KIND_WIDTH, ROLE_TEXT, caption_cycles(spot->amount).text);
        if (places) {
            draw_address(canvas, &line, hex_width, spot->start);
            canvas_number(canvas, &line, KIND_WIDTH, ROLE_FAINT,
                          unit_format_exact(spot->threads).text);
        } else {
            canvas_column(canvas, &line, KIND_WIDTH, ROLE_FAINT, REGION_NAMES[object->kind]);
        }
        draw_name(canvas, &line, object_width, object_role(object), object->name);
        g_autofree char *process = g_strdup_printf("%s %d%s", spot->process->name,
                                                   spot->process->pid, spot->shared ? " +" : "");
        const bool in_binary = object->kind == OBJECT_GLOBAL || object->kind == OBJECT_BLOCK;
        draw_name(canvas, &line, owner_width, ROLE_FAINT,
                  in_binary && !places ? object->module : process);
        canvas_name(canvas, &line, ROLE_TEXT, spot->function);
        if (spot->function_weight < spot->amount.weight && line.width > SHARE_WIDTH)
            canvas_printf(canvas, &line, ROLE_FAINT, " %s",
                          caption_share(spot->function_weight, spot->amount.weight).text);
    }
}

bool data_views_latency_row(const DataSurvey *survey, guint index, LatencyRow *row)
{
    uint32_t first = 1;
    uint32_t end = LATENCY_BUCKETS;
    while (first < end && survey->latencies[first].samples == 0)
        first++;
    while (first < end && survey->latencies[end - 1].samples == 0)
        end--;
    *row = (LatencyRow){first + index, LEVEL_UNKNOWN};
    if (row->bucket < end)
        return true;
    index -= end - first;
    for (*row = (LatencyRow){0}; row->level < LEVEL_COUNT; row->level++)
        if (survey->levels[row->level].samples > 0 && index-- == 0)
            return true;
    return false;
}

static void draw_latency_row(Canvas *canvas, Rect line, const DataSurvey *survey, LatencyRow row,
                             int bar_width)
{
    if (row.bucket == 0) {
        canvas_column(canvas, &line, RANGE_WIDTH, ROLE_ACCENT, LEVEL_NAMES[row.level]);
        draw_share(canvas, &line, survey, survey->levels[row.level], bar_width);
        if (survey->levels[row.level].timed_weight > 0)
            canvas_printf(canvas, &line, ROLE_FAINT, " %s cycles on average",
                          caption_cycles(survey->levels[row.level]).text);
        return;
    }
    g_autofree char *range =
        g_strdup_printf("%" PRIu64 "-%" PRIu64 " cycles", data_bucket_cycles(row.bucket),
                        data_bucket_cycles(row.bucket + 1) - 1);
    canvas_column(canvas, &line, RANGE_WIDTH, ROLE_TEXT, range);
    const DataAmount amount = survey->latencies[row.bucket];
    draw_share(canvas, &line, survey, amount, bar_width);
    for (CacheLevel level = 0; level < LEVEL_COUNT; level++) {
        const uint64_t weight = survey->latency_levels[row.bucket][level];
        if (weight > 0)
            canvas_printf(canvas, &line, ROLE_FAINT, " %s %s", LEVEL_NAMES[level],
                          caption_share(weight, amount.weight).text);
    }
}

static void draw_latency(Canvas *canvas, Rect area, const DataSurvey *survey, RowList *list)
{
    const int bar_width = area.width / 5;
    Rect line = rect_take_line(&area);
    canvas_column(canvas, &line, RANGE_WIDTH, ROLE_FAINT, "latency or level");
    draw_share_heading(canvas, &line, bar_width);
    LatencyRow row;
    guint count = 0;
    while (data_views_latency_row(survey, count, &row))
        count++;
    list_layout(list, count, area);
    for (guint i = list->top; list_line(list, canvas, i, &line); i++)
        if (data_views_latency_row(survey, i, &row))
            draw_latency_row(canvas, line, survey, row, bar_width);
}

static void draw_strides(Canvas *canvas, Rect area, const DataSurvey *survey, RowList *list)
{
    const int bar_width = area.width >= WIDE_SCREEN ? BAR_WIDTH : 0;
    Rect line = rect_take_line(&area);
    draw_share_heading(canvas, &line, bar_width);
    canvas_number(canvas, &line, STRIDE_WIDTH, ROLE_FAINT, "stride");
    canvas_column(canvas, &line, STRIDE_WIDTH - 2, ROLE_FAINT, "pattern");
    const int object_width = line.width / 3;
    canvas_column(canvas, &line, object_width, ROLE_FAINT, "object");
    canvas_text(canvas, &line, ROLE_FAINT, "instruction");

    list_layout(list, survey->strides->len, area);
    for (guint row = list->top; list_line(list, canvas, row, &line); row++) {
        const DataStride *stride = &g_array_index(survey->strides, DataStride, row);
        const DataSite *site = stride->site;
        draw_share(canvas, &line, survey, stride->amount, bar_width);
        canvas_number(canvas, &line, STRIDE_WIDTH,
                      stride->stride_steps > 0 ? ROLE_TEXT : ROLE_FAINT,
                      data_stride_label(stride).text);
        canvas_column(canvas, &line, STRIDE_WIDTH - 2, ROLE_FAINT, data_stride_pattern(stride));
        draw_name(canvas, &line, object_width, object_role(stride->object), stride->object->name);
        canvas_name(canvas, &line, ROLE_TEXT, site->function);
        canvas_printf(canvas, &line, ROLE_FAINT, " %s %" PRIx64,
                      site->line != NULL ? site->line : site->module, site->address);
    }
}

static void draw_times(Canvas *canvas, Rect line, const DataSurvey *survey, const Store *store)
{
    const DataSlice *slices = (const void *)survey->slices->data;
    const uint64_t step_ns = range_length_ns(slices[0].range);
    canvas_text(canvas, &line, ROLE_FAINT,
                caption_clock(store, slices[0].range.from_ns, step_ns).text);
    canvas_text_right(
        canvas, &line, ROLE_FAINT,
        caption_clock(store, slices[survey->slices->len - 1].range.to_ns, step_ns).text);
}

static void draw_bytes_plot(Canvas *canvas, Rect area, const DataSurvey *survey, bool so_far)
{
    static const Metric BYTES = {.unit = UNIT_BYTES};
    const bool estimated = survey->kinds[ACCESS_FAULT] > 0;
    const DataSlice *slices = (const void *)survey->slices->data;
    Rect title = rect_take_line(&area);
    if (so_far)
        canvas_text(canvas, &title, ROLE_TITLE, "Pages seen since the start");
    else
        canvas_printf(
            canvas, &title, ROLE_TITLE, "Pages %s each %s",
            estimated ? "first touched in" : "seen in",
            unit_format(UNIT_NANOSECONDS, (double)range_length_ns(slices[0].range), canvas->ascii)
                .text);
    Rect bounds = rect_take_left(&area, SCALE_WIDTH);
    const size_t count = (size_t)area.width * 2;
    if (count == 0 || area.height == 0)
        return;
    g_autofree double *values = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        const DataSlice *slice = &slices[i * survey->slices->len / count];
        values[i] =
            (double)(so_far ? slice->pages_so_far << DATA_PAGE_SHIFT : slice->estimated_bytes);
    }
    const PlotScale scale = plot_scale(values, count, &BYTES, 0);
    plot_draw(canvas, area, values, scale, ROLE_CHART + so_far);
    const double ends[] = {scale.high, scale.low};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        Rect line = i == 0 ? rect_take_top(&bounds, 1) : rect_take_bottom(&bounds, 1);
        canvas_number(canvas, &line, SCALE_WIDTH - 1, ROLE_FAINT,
                      unit_format(UNIT_BYTES, ends[i], canvas->ascii).text);
    }
}

static void draw_working_set(Canvas *canvas, Rect area, const DataSurvey *survey,
                             const Store *store)
{
    rect_take_right(&area, 1);
    Rect times = rect_take_bottom(&area, 1);
    rect_take_left(&times, SCALE_WIDTH);
    draw_times(canvas, times, survey, store);
    draw_bytes_plot(canvas, rect_take_top(&area, (area.height + 1) / 2), survey, false);
    draw_bytes_plot(canvas, area, survey, true);
}

static void draw_heat_map(Canvas *canvas, Rect area, const DataSurvey *survey, const Store *store,
                          RowList *list)
{
    const int caption_width = band_caption_width(area);
    const GArray *bands = survey->spots;
    const int slices = (int)survey->slices->len;
    const DataSpot *first = &g_array_index(bands, DataSpot, 0);
    uint64_t shown = 0;
    for (guint i = 0; i < bands->len; i++)
        shown += g_array_index(bands, DataSpot, i).amount.weight;
    Rect line = rect_take_line(&area);
    canvas_printf(canvas, &line, ROLE_FAINT, "The heaviest stretches of %s, which hold %s",
                  unit_format(UNIT_BYTES, (double)(first->end - first->start), canvas->ascii).text,
                  caption_share(shown, survey->total.weight).text);
    line = rect_take_line(&area);
    rect_take_left(&line, caption_width);
    draw_times(canvas, rect_take_left(&line, slices), survey, store);

    const double hottest = (double)MAX(data_hottest_cell(survey), 1);
    const int hex_width = address_width(bands);
    list_layout(list, bands->len, area);
    for (guint row = list->top; list_line(list, canvas, row, &line); row++) {
        const DataSpot *band = &g_array_index(bands, DataSpot, row);
        Rect caption = rect_take_left(&line, caption_width);
        rect_take_right(&caption, 1);
        draw_address(canvas, &caption, hex_width, band->start);
        canvas_name(canvas, &caption, object_role(band->object), band->object->name);
        canvas_printf(canvas, &caption, ROLE_FAINT, " %s", band->process->name);
        const uint64_t *cells = &survey->cells[(size_t)row * survey->slices->len];
        /* The square root and the floor keep light cells apart from empty ones. */
        for (int i = 0; i < MIN(slices, line.width); i++)
            plot_draw_heat(canvas, line.x + i, line.y,
                           cells[i] > 0 ? 10 + 90 * sqrt((double)cells[i] / hottest) : 0);
    }
}

void data_views_draw(Canvas *canvas, Rect area, const DataSurvey *survey, const Store *store,
                     RowList *list)
{
    if (survey->view == DATA_LATENCY)
        draw_latency(canvas, area, survey, list);
    else if (survey->view == DATA_STRIDES)
        draw_strides(canvas, area, survey, list);
    else if (survey->view == DATA_WORKING_SET)
        draw_working_set(canvas, area, survey, store);
    else if (survey->view == DATA_HEAT_MAP)
        draw_heat_map(canvas, area, survey, store, list);
    else
        draw_spots(canvas, area, survey, list);
}

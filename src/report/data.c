#include "drilltop/report/data.h"

#include <math.h>

#include "header.h"

#define BAR_COLUMNS 10
#define SLICES 20
#define HEAT_SLICES 40
#define HEAT_BANDS 30
#define MAX_HEAT_BANDS 4096

typedef struct {
    Document *document;
    const Output *output;
    const Store *store;
    const DataSurvey *survey;
} DataReport;

static Cell cell_cycles(DataAmount amount)
{
    const double cycles = data_mean_cycles(amount);
    return cell_real(cycles, unit_format(UNIT_COUNT, round(cycles), true));
}

static void put_spots(const DataReport *report)
{
    const DataSurvey *survey = report->survey;
    const bool places = survey->view != DATA_OBJECTS;
    const bool timed = survey->total.timed_weight > 0;
    const Column columns[] = {
        {.key = "name"},
        {"self", "self", false},
        {.key = "total"},
        {"samples", "samples", false},
        {"latency", only_if(timed, "latency"), false},
        {NULL, only_if(places, "address"), false},
        {"threads", only_if(places, "threads"), false},
        {"pid", only_if(places, "pid"), false},
        {.key = "process"},
        {.key = only_if(!places, "shared")},
        {"kind", "kind", true},
        {"object", "object", true},
        {.key = "module"},
        {NULL, "in", true},
        {"function_self", "mostly", false},
        {"function", "touched by", true},
    };
    const size_t count = rows_allowed(report->output, survey->spots->len);
    table_begin(report->document, "rows", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count; i++) {
        const DataSpot *spot = &g_array_index(survey->spots, DataSpot, i);
        const DataObject *object = spot->object;
        ShortText hex;
        const Cell address = cell_address(spot->start, &hex);
        const Cell share = cell_share(spot->amount.weight, survey->total.weight);
        table_row(
            report->document,
            (Cell[]){places ? address : cell_text(object->name), share, share,
                     cell_count(spot->amount.samples), cell_cycles(spot->amount), address,
                     cell_count(spot->threads), cell_pid(spot->process->pid),
                     cell_text(spot->process->name), cell_flag(spot->shared),
                     cell_text(REGION_NAMES[object->kind]), cell_text(object->name),
                     cell_text(object->module),
                     cell_text(object->kind == OBJECT_FILE ? spot->process->name : object->module),
                     cell_share(spot->function_weight, spot->amount.weight),
                     cell_text(spot->function)});
    }
    table_end(report->document);
    rows_put_omitted(report->document, survey->spots->len - count, "--limit 0");
}

static void put_levels(const DataReport *report)
{
    static const Column columns[] = {
        {"name", "level", true},
        {"self", "self", false},
        {"samples", "samples", false},
        {"latency", "latency", false},
    };
    const DataSurvey *survey = report->survey;
    table_begin(report->document, "levels", columns, G_N_ELEMENTS(columns));
    for (CacheLevel level = 0; level < LEVEL_COUNT; level++) {
        const DataAmount amount = survey->levels[level];
        if (amount.samples > 0)
            table_row(report->document, (Cell[]){cell_text(LEVEL_NAMES[level]),
                                                 cell_share(amount.weight, survey->total.weight),
                                                 cell_count(amount.samples), cell_cycles(amount)});
    }
    table_end(report->document);
}

static void put_latencies(const DataReport *report)
{
    enum {
        LEADING = 5
    };
    const DataSurvey *survey = report->survey;
    Column columns[LEADING + LEVEL_COUNT] = {
        {"from_cycles", "cycles", false},
        {"to_cycles", "below", false},
        {"self", "self", false},
        {"samples", "samples", false},
        {NULL, "", true},
    };
    for (CacheLevel level = 0; level < LEVEL_COUNT; level++)
        columns[LEADING + level] =
            (Column){LEVEL_NAMES[level],
                     only_if(survey->levels[level].samples > 0, LEVEL_NAMES[level]), false};
    table_begin(report->document, "rows", columns, G_N_ELEMENTS(columns));
    for (uint32_t bucket = 1; bucket < LATENCY_BUCKETS; bucket++) {
        const DataAmount amount = survey->latencies[bucket];
        if (amount.samples == 0)
            continue;
        const ShortText bar =
            bar_label(amount.weight, survey->total.weight, BAR_COLUMNS, report->output->ascii);
        Cell cells[LEADING + LEVEL_COUNT] = {cell_count(data_bucket_cycles(bucket)),
                                             cell_count(data_bucket_cycles(bucket + 1)),
                                             cell_share(amount.weight, survey->total.weight),
                                             cell_count(amount.samples), cell_text(bar.text)};
        for (CacheLevel level = 0; level < LEVEL_COUNT; level++)
            cells[LEADING + level] =
                cell_share(survey->latency_levels[bucket][level], survey->total.weight);
        table_row(report->document, cells);
    }
    table_end(report->document);
    /* CSV is one table, whose columns have the levels already. */
    if (report->output->format != FORMAT_CSV)
        put_levels(report);
}

static void put_strides(const DataReport *report)
{
    static const Column columns[] = {
        {"self", "self", false},
        {"steps", "steps", false},
        {.title = "stride"},
        {.key = "stride_bytes"},
        {.key = "stride_steps"},
        {.key = "divisor_bytes"},
        {.key = "rising"},
        {.key = "falling"},
        {"pattern", "pattern", true},
        {"object", "object", true},
        {"address", "address", false},
        {.key = "module"},
        {"line", "line", true},
        {"function", "function", true},
    };
    const DataSurvey *survey = report->survey;
    const size_t count = rows_allowed(report->output, survey->strides->len);
    table_begin(report->document, "rows", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count; i++) {
        const DataStride *row = &g_array_index(survey->strides, DataStride, i);
        const ShortText stride = data_stride_label(row);
        ShortText hex;
        table_row(
            report->document,
            (Cell[]){cell_share(row->amount.weight, survey->total.weight), cell_count(row->steps),
                     cell_text(stride.text),
                     cell_real(row->stride_steps > 0 ? (double)row->stride_bytes : NAN, stride),
                     cell_count(row->stride_steps),
                     row->divisor_bytes > 0 ? cell_count(row->divisor_bytes) : NO_CELL,
                     cell_count(row->rising), cell_count(row->falling),
                     cell_text(data_stride_pattern(row)), cell_text(row->object->name),
                     cell_address(row->site->address, &hex), cell_text(row->site->module),
                     cell_text(row->site->line), cell_text(row->site->function)});
    }
    table_end(report->document);
    rows_put_omitted(report->document, survey->strides->len - count, "--limit 0");
}

static void put_working_set(const DataReport *report)
{
    const DataSurvey *survey = report->survey;
    const bool faults = survey->kinds[ACCESS_FAULT] > 0;
    const Column columns[] = {
        {"from_s", "from", false},
        {"to_s", "to", false},
        {"samples", "samples", false},
        {"lines", only_if(!faults, "lines"), false},
        {"pages", "pages", false},
        {"bytes", "seen", false},
        {"bytes_so_far", "seen so far", false},
        {only_if(faults, "estimated_bytes"), only_if(faults, "estimate"), false},
        {NULL, "", true},
    };
    const DataSlice *slices = (const void *)survey->slices->data;
    uint64_t most_bytes = 0;
    for (guint i = 0; i < survey->slices->len; i++)
        most_bytes = MAX(most_bytes, slices[i].estimated_bytes);
    table_begin(report->document, "rows", columns, G_N_ELEMENTS(columns));
    for (const DataSlice *slice = slices; slice < slices + survey->slices->len; slice++) {
        const ShortText bar =
            bar_label(slice->estimated_bytes, most_bytes, BAR_COLUMNS, report->output->ascii);
        table_row(report->document,
                  (Cell[]){cell_seconds(window_seconds(report->store, slice->range.from_ns)),
                           cell_seconds(window_seconds(report->store, slice->range.to_ns)),
                           cell_count(slice->amount.samples), cell_count(slice->lines),
                           cell_count(slice->pages), cell_bytes(slice->pages << DATA_PAGE_SHIFT),
                           cell_bytes(slice->pages_so_far << DATA_PAGE_SHIFT),
                           cell_bytes(slice->estimated_bytes), cell_text(bar.text)});
    }
    table_end(report->document);
}

static void put_heat_map(const DataReport *report)
{
    static const char SHADES[] = ":+*#";
    static const Column columns[] = {
        {"start", "address", false}, {.key = "end"},
        {"self", "self", false},     {.key = "weights"},
        {NULL, "time", true},        {"pid", "pid", false},
        {.key = "process"},          {"object", "object", true},
    };
    const DataSurvey *survey = report->survey;
    const uint64_t hottest = data_hottest_cell(survey);
    const TimeRange first = g_array_index(survey->slices, DataSlice, 0).range;
    document_fact(report->document, "slice_s", NULL, cell_duration(range_length_ns(first)));
    table_begin(report->document, "rows", columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < survey->spots->len; i++) {
        const DataSpot *band = &g_array_index(survey->spots, DataSpot, i);
        json_auto_t *weights = json_array();
        char strip[HEAT_SLICES + 1] = "";
        for (guint slice = 0; slice < survey->slices->len; slice++) {
            const uint64_t weight = survey->cells[(size_t)i * survey->slices->len + slice];
            json_array_append_new(weights, json_integer((json_int_t)weight));
            strip[slice] = '.';
            if (weight > 0)
                strip[slice] = SHADES[MIN((size_t)((double)weight / (double)hottest * 4), 3)];
        }
        ShortText hex[2];
        table_row(report->document,
                  (Cell[]){cell_address(band->start, &hex[0]), cell_address(band->end, &hex[1]),
                           cell_share(band->amount.weight, survey->total.weight),
                           cell_list(weights), cell_text(strip), cell_pid(band->process->pid),
                           cell_text(band->process->name), cell_text(band->object->name)});
    }
    table_end(report->document);
}

void report_data(const Output *output, const Window *window, DataView view, const char *by)
{
    static void (*const PUT[DATA_VIEW_COUNT])(const DataReport *report) = {
        put_spots, put_spots, put_spots, put_latencies, put_strides, put_working_set, put_heat_map};
    const DataGrid grid = {view == DATA_HEAT_MAP ? HEAT_SLICES : SLICES,
                           output->limit > 0 ? (uint32_t)MIN(output->limit, MAX_HEAT_BANDS)
                                             : HEAT_BANDS};
    g_autoptr(DataSurvey) survey = data_survey_new(window->store, &window->query, view, grid);
    g_autofree char *samples = data_describe_samples(survey);
    g_autofree char *limits = data_describe_limits(survey);

    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_window(document, window);
    document_fact(document, by != NULL ? "by" : "show", NULL,
                  cell_text(by != NULL ? by : data_view_name(view)));
    document_fact(document, "showing", NULL, cell_text(samples));
    document_fact(document, "limits", NULL, cell_text(limits));
    document_fact(document, "samples_without_address", NULL, cell_count(survey->addressless));
    document_line(document, samples);
    if (survey->total.samples > 0)
        document_line(document, limits);
    PUT[view](&(DataReport){document, output, window->store, survey});
}

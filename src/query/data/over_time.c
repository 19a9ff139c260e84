/* The working set and the heat map, which cut the window into slices. */
#include "data_scan.h"

#include "drilltop/base/compare.h"

/* A heat map's bands are as narrow as they can be while they show this much of the weight. */
#define SHOWN_PERCENT 90
#define WIDEST_BAND_SHIFT 48

typedef struct {
    DataSurvey *survey;
    TimeRange range;
    uint64_t slice_ns;
    IdMap pages;
    IdMap lines;
    /* The earliest slice that each page is in. */
    IdMap page_ids;
    GArray *first_slices;
    uint32_t shift;
    IdMap bands;
} SliceBuilder;

static SliceBuilder start_slices(const DataScan *scan)
{
    const TimeRange span = range_intersect(scan->query->window, store_span(scan->store));
    const uint64_t length_ns = MAX(range_length_ns(span), 1);
    const uint64_t slice_ns = (length_ns + scan->grid.slices - 1) / scan->grid.slices;
    GArray *slices = scan->survey->slices = g_array_new(false, true, sizeof(DataSlice));
    for (uint64_t at_ns = 0; at_ns < length_ns; at_ns += slice_ns) {
        const DataSlice slice = {
            .range = {span.from_ns + at_ns, span.from_ns + MIN(at_ns + slice_ns, length_ns)}};
        g_array_append_val(slices, slice);
    }
    return (SliceBuilder){.survey = scan->survey, .range = span, .slice_ns = slice_ns};
}

/* Samples can be a little newer than the store's span. */
static uint32_t slice_of(const SliceBuilder *builder, const Sample *sample)
{
    const uint64_t since_ns = sample->time_ns - MIN(sample->time_ns, builder->range.from_ns);
    return (uint32_t)MIN(since_ns / builder->slice_ns, builder->survey->slices->len - 1);
}

static void add_to_working_set(const DataSample *visit, void *user)
{
    SliceBuilder *builder = user;
    const Sample *sample = &visit->sample;
    const uint32_t index = slice_of(builder, sample);
    DataSlice *slice = &g_array_index(builder->survey->slices, DataSlice, index);
    const uint64_t page = visit->address >> DATA_PAGE_SHIFT;
    const uint32_t process = visit->process->number;
    const uint32_t place = process * builder->survey->slices->len + index;
    data_amount_add(&slice->amount, visit);
    slice->lines += is_new(&builder->lines, visit->address >> DATA_LINE_SHIFT, place);
    if (!is_new(&builder->pages, page, place))
        return;
    slice->pages++;
    slice->estimated_bytes += (visit->access.kind == ACCESS_FAULT ? sample->weight : 1)
                              << DATA_PAGE_SHIFT;
    const guint known = builder->first_slices->len;
    const uint32_t row = find_row(&builder->page_ids, builder->first_slices, page, process);
    uint32_t *first = &g_array_index(builder->first_slices, uint32_t, row);
    *first = row < known ? MIN(*first, index) : index;
}

void working_set_fill(const DataScan *scan)
{
    g_autoptr(GArray) first_slices = g_array_new(false, true, sizeof(uint32_t));
    SliceBuilder builder = start_slices(scan);
    builder.first_slices = first_slices;
    data_scan_samples(scan, add_to_working_set, &builder);
    idmap_clear(&builder.pages);
    idmap_clear(&builder.lines);
    idmap_clear(&builder.page_ids);

    GArray *slices = scan->survey->slices;
    for (guint i = 0; i < first_slices->len; i++)
        g_array_index(slices, DataSlice, g_array_index(first_slices, uint32_t, i)).pages_so_far++;
    for (guint i = 1; i < slices->len; i++)
        g_array_index(slices, DataSlice, i).pages_so_far +=
            g_array_index(slices, DataSlice, i - 1).pages_so_far;
}

static int by_place(const void *left, const void *right)
{
    const DataSpot *a = left;
    const DataSpot *b = right;
    if (a->process->pid != b->process->pid)
        return a->process->pid < b->process->pid ? -1 : 1;
    if (a->process != b->process)
        return a->process->number < b->process->number ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

DEFINE_DESCENDING(largest_first, uint64_t, item)

/* The weight in the heaviest bands of this width. The lines are sorted by place. */
static uint64_t weight_shown(const GArray *lines, uint32_t shift, uint32_t band_count)
{
    g_autoptr(GArray) bands = g_array_new(false, true, sizeof(uint64_t));
    for (guint i = 0; i < lines->len; i++) {
        const DataSpot *line = &g_array_index(lines, DataSpot, i);
        if (i == 0 || line[-1].process != line->process ||
            line[-1].start >> shift != line->start >> shift)
            g_array_set_size(bands, bands->len + 1);
        g_array_index(bands, uint64_t, bands->len - 1) += line->amount.weight;
    }
    g_array_sort(bands, largest_first);
    uint64_t weight = 0;
    for (guint i = 0; i < MIN(bands->len, band_count); i++)
        weight += g_array_index(bands, uint64_t, i);
    return weight;
}

static uint32_t choose_shift(const DataScan *scan)
{
    g_autoptr(GArray) lines = spots_list(scan, DATA_LINE_SHIFT);
    g_array_sort(lines, by_place);
    /* With more processes than bands, even the widest cannot show everything. */
    const double wanted =
        (double)weight_shown(lines, WIDEST_BAND_SHIFT, scan->grid.bands) * SHOWN_PERCENT / 100;
    uint32_t low = scan->survey->kinds[ACCESS_FAULT] > 0 ? DATA_PAGE_SHIFT : DATA_LINE_SHIFT;
    for (uint32_t high = WIDEST_BAND_SHIFT; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if ((double)weight_shown(lines, middle, scan->grid.bands) >= wanted)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void add_to_heat_map(const DataSample *visit, void *user)
{
    SliceBuilder *builder = user;
    const Sample *sample = &visit->sample;
    const uint32_t band =
        idmap_find(&builder->bands, visit->address >> builder->shift, visit->process->number);
    if (band != 0)
        builder->survey->cells[(size_t)(band - 1) * builder->survey->slices->len +
                               slice_of(builder, sample)] += sample->weight;
}

void heat_map_fill(const DataScan *scan)
{
    DataSurvey *survey = scan->survey;
    SliceBuilder builder = start_slices(scan);
    builder.shift = choose_shift(scan);
    GArray *bands = survey->spots = spots_list(scan, builder.shift);
    g_array_set_size(bands, MIN(bands->len, scan->grid.bands));
    g_array_sort(bands, by_place);
    for (guint i = 0; i < bands->len; i++) {
        const DataSpot *band = &g_array_index(bands, DataSpot, i);
        idmap_intern(&builder.bands, band->start >> builder.shift, band->process->number, i + 1);
    }
    survey->cells = g_new0(uint64_t, (size_t)bands->len * survey->slices->len);
    data_scan_samples(scan, add_to_heat_map, &builder);
    idmap_clear(&builder.bands);
}

uint64_t data_hottest_cell(const DataSurvey *survey)
{
    uint64_t hottest = 0;
    for (size_t i = 0; i < (size_t)survey->spots->len * survey->slices->len; i++)
        hottest = MAX(hottest, survey->cells[i]);
    return hottest;
}

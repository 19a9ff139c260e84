#include "drilltop/base/divisor.h"
#include "walk.h"

/* Fewer steps than this share a divisor or a direction too easily by chance. */
#define MIN_STEPS 8
#define MIN_STRIDE_STEPS 3
#define ONE_WAY_PERCENT 85

/* An instruction's last sample in one thread. */
typedef struct {
    uint64_t address;
    uint64_t weight;
    bool is_fault;
} Point;

typedef struct {
    GArray *strides;
    GArray *object_leads;
    IdMap rows;
    GArray *previous;
    IdMap threads;
    Ballot steps;
    Ballot objects;
} Strider;

/*
 * How many events lie behind a step, or 0 where that is not known. The faults between two samples
 * of a loop are mostly the loop's own, but the loads are those of every instruction in it. Kernels
 * differ in whether a sample's period is the one before it or the one after.
 */
static uint64_t events_in_step(const Point *sample, const Point *previous, uint64_t size_bytes)
{
    if (!sample->is_fault)
        return sample->weight == 1;
    const uint64_t pages = size_bytes >> DATA_PAGE_SHIFT;
    if (sample->weight != 0 && pages % sample->weight == 0)
        return sample->weight;
    return previous->weight != 0 && pages % previous->weight == 0 ? previous->weight : 0;
}

static void add_step(Strider *strider, uint32_t row, const Point *sample, const Point *previous)
{
    DataStride *stride = &g_array_index(strider->strides, DataStride, row);
    const bool falls = sample->address < previous->address;
    const uint64_t size_bytes =
        falls ? previous->address - sample->address : sample->address - previous->address;
    stride->steps++;
    stride->falling += falls;
    stride->rising += sample->address > previous->address;
    stride->divisor_bytes = common_divisor(size_bytes, stride->divisor_bytes);

    const uint64_t events = events_in_step(sample, previous, size_bytes);
    if (events == 0 || size_bytes > INT64_MAX)
        return;
    const int64_t step_bytes = (int64_t)(size_bytes / events) * (falls ? -1 : 1);
    const uint64_t votes = ballot_add(&strider->steps, row, (uint64_t)step_bytes, 1);
    if (votes > stride->stride_steps) {
        stride->stride_steps = votes;
        stride->stride_bytes = step_bytes;
    }
}

static void add_visit(const Visit *visit, void *user)
{
    Strider *strider = user;
    const uint32_t row = walk_row(&strider->rows, strider->strides, (uintptr_t)visit->site, 0);
    DataStride *stride = &g_array_index(strider->strides, DataStride, row);
    const Sample sample = visit->sample;
    stride->site = visit->site;
    amount_add(&stride->amount, visit);
    g_array_set_size(strider->object_leads, strider->strides->len);
    uint64_t *lead = &g_array_index(strider->object_leads, uint64_t, row);
    const uint64_t votes =
        ballot_add(&strider->objects, row, (uintptr_t)visit->object, sample.weight);
    if (votes >= *lead) {
        *lead = votes;
        stride->object = visit->object;
    }

    /* Where in its page a fault lands says nothing of the next one. */
    const uint32_t shift = visit->access.kind == ACCESS_FAULT ? DATA_PAGE_SHIFT : 0;
    const Point current = {visit->address >> shift << shift, sample.weight, shift != 0};
    const guint known = strider->previous->len;
    const uint64_t thread = (uint64_t)process_number(visit->process) << 32 | (uint32_t)visit->tid;
    const uint32_t index = walk_row(&strider->threads, strider->previous, thread, row);
    Point *previous = &g_array_index(strider->previous, Point, index);
    if (index < known)
        add_step(strider, row, &current, previous);
    *previous = current;
}

static int heaviest_first(const void *left, const void *right)
{
    const uint64_t a = ((const DataStride *)left)->amount.weight;
    const uint64_t b = ((const DataStride *)right)->amount.weight;
    return (a < b) - (a > b);
}

void strides_fill(const Walk *walk)
{
    GArray *strides = walk->survey->strides = g_array_new(false, true, sizeof(DataStride));
    g_autoptr(GArray) leads = g_array_new(false, true, sizeof(uint64_t));
    g_autoptr(GArray) previous = g_array_new(false, true, sizeof(Point));
    Strider strider = {.strides = strides, .object_leads = leads, .previous = previous};
    walk_samples(walk, add_visit, &strider);
    idmap_clear(&strider.rows);
    idmap_clear(&strider.threads);
    ballot_clear(&strider.steps);
    ballot_clear(&strider.objects);

    for (guint i = 0; i < strides->len; i++) {
        DataStride *stride = &g_array_index(strides, DataStride, i);
        if (stride->steps < MIN_STEPS)
            stride->divisor_bytes = 0;
        if (stride->stride_steps < MIN_STRIDE_STEPS || stride->stride_steps * 2 <= stride->steps)
            stride->stride_steps = 0;
    }
    g_array_sort(strides, heaviest_first);
}

ShortText data_stride_label(const DataStride *stride)
{
    ShortText label = {"?"};
    if (stride->stride_steps > 0)
        g_snprintf(label.text, sizeof label.text, "%+" G_GINT64_FORMAT, stride->stride_bytes);
    else if (stride->divisor_bytes > 0)
        g_snprintf(label.text, sizeof label.text, "n x %" G_GUINT64_FORMAT, stride->divisor_bytes);
    return label;
}

const char *data_stride_pattern(const DataStride *stride)
{
    if (stride->steps < MIN_STEPS && stride->stride_steps == 0)
        return "too few";
    const uint64_t most = (stride->steps * ONE_WAY_PERCENT + 99) / 100;
    if (stride->rising >= most)
        return "rising";
    if (stride->falling >= most)
        return "falling";
    return stride->steps - stride->rising - stride->falling >= most ? "fixed" : "scattered";
}

/* The view of strides: how each instruction steps through memory. */
#include "data_scan.h"
#include "drilltop/base/compare.h"
#include "drilltop/base/divisor.h"

/* Fewer steps than this share a divisor or a direction too easily by chance. */
#define MIN_STEPS 8
#define MIN_STRIDE_STEPS 3
#define ONE_WAY_PERCENT 85

/* An instruction's last sample in one thread. */
typedef struct {
    uint64_t address;
    uint64_t weight;
    bool is_fault;
} LastAccess;

typedef struct {
    GArray *strides;
    IdMap rows;
    GArray *previous;
    IdMap threads;
    VoteCounts steps;
    VoteCounts objects;
} StrideBuilder;

/*
 * How many events lie behind a step, or 0 where that is not known. The faults between two samples
 * of a loop are mostly the loop's own, but the loads are those of every instruction in it. Kernels
 * differ in whether a sample's period is the one before it or the one after.
 */
static uint64_t events_in_step(const LastAccess *sample, const LastAccess *previous,
                               uint64_t size_bytes)
{
    if (!sample->is_fault)
        return sample->weight == 1;
    const uint64_t pages = size_bytes >> DATA_PAGE_SHIFT;
    if (sample->weight != 0 && pages % sample->weight == 0)
        return sample->weight;
    return previous->weight != 0 && pages % previous->weight == 0 ? previous->weight : 0;
}

static void add_step(StrideBuilder *builder, uint32_t row, const LastAccess *sample,
                     const LastAccess *previous)
{
    DataStride *stride = &g_array_index(builder->strides, DataStride, row);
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
    const uint64_t votes = votes_add(&builder->steps, row, (uint64_t)step_bytes, 1);
    if (votes > stride->stride_steps) {
        stride->stride_steps = votes;
        stride->stride_bytes = step_bytes;
    }
}

static void add_sample(const DataSample *visit, void *user)
{
    StrideBuilder *builder = user;
    const uint32_t row = find_row(&builder->rows, builder->strides, (uintptr_t)visit->site, 0);
    DataStride *stride = &g_array_index(builder->strides, DataStride, row);
    const Sample sample = visit->sample;
    stride->site = visit->site;
    data_amount_add(&stride->amount, visit);
    if (votes_take_lead(&builder->objects, row, visit->object, sample.weight))
        stride->object = visit->object;

    /* Where in its page a fault lands says nothing of the next one. */
    const uint32_t shift = visit->access.kind == ACCESS_FAULT ? DATA_PAGE_SHIFT : 0;
    const LastAccess current = {visit->address >> shift << shift, sample.weight, shift != 0};
    const guint known = builder->previous->len;
    const uint64_t thread = (uint64_t)visit->process->number << 32 | (uint32_t)visit->tid;
    const uint32_t index = find_row(&builder->threads, builder->previous, thread, row);
    LastAccess *previous = &g_array_index(builder->previous, LastAccess, index);
    if (index < known)
        add_step(builder, row, &current, previous);
    *previous = current;
}

DEFINE_DESCENDING(heaviest_first, DataStride, item.amount.weight)

void strides_fill(const DataScan *scan)
{
    GArray *strides = scan->survey->strides = g_array_new(false, true, sizeof(DataStride));
    g_autoptr(GArray) previous = g_array_new(false, true, sizeof(LastAccess));
    StrideBuilder builder = {.strides = strides, .previous = previous};
    data_scan_samples(scan, add_sample, &builder);
    idmap_clear(&builder.rows);
    idmap_clear(&builder.threads);
    votes_clear(&builder.steps);
    votes_clear(&builder.objects);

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

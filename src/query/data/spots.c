/* The views of objects, pages and cache lines. */
#include <string.h>

#include "data_scan.h"

typedef struct {
    uint32_t shift;
    IdMap ids;
    IdMap threads;
    GArray *spots;
    VoteCounts owners; /* an object's processes, or an address range's objects */
    VoteCounts functions;
} SpotBuilder;

static void add_sample(const DataSample *visit, void *user)
{
    SpotBuilder *builder = user;
    const uint32_t shift = builder->shift;
    const uint64_t weight = visit->sample.weight;
    const uint64_t start = visit->address >> shift << shift;
    const uint32_t row =
        shift == SPOTS_BY_OBJECT
            ? find_row(&builder->ids, builder->spots, (uintptr_t)visit->object, 0)
            : find_row(&builder->ids, builder->spots, start, visit->process->number);
    DataSpot *spot = &g_array_index(builder->spots, DataSpot, row);

    data_amount_add(&spot->amount, visit);
    if (shift == SPOTS_BY_OBJECT) {
        spot->object = visit->object;
        spot->shared |= spot->process != NULL && spot->process != visit->process;
        if (votes_take_lead(&builder->owners, row, visit->process, weight))
            spot->process = visit->process;
    } else {
        spot->start = start;
        spot->end = start + MIN(UINT64_C(1) << shift, UINT64_MAX - start);
        spot->process = visit->process;
        if (votes_take_lead(&builder->owners, row, visit->object, weight))
            spot->object = visit->object;
    }
    const uint64_t votes =
        votes_add(&builder->functions, row, (uintptr_t)visit->site->function, weight);
    if (votes >= spot->function_weight) {
        spot->function_weight = votes;
        spot->function = visit->site->function;
    }
    spot->threads += is_new(&builder->threads, (uint32_t)visit->tid, row);
}

static int heaviest_first(const void *left, const void *right)
{
    const DataSpot *a = left;
    const DataSpot *b = right;
    if (a->amount.weight != b->amount.weight)
        return a->amount.weight > b->amount.weight ? -1 : 1;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return strcmp(a->object->name, b->object->name);
}

GArray *spots_list(const DataScan *scan, uint32_t shift)
{
    SpotBuilder builder = {.shift = shift, .spots = g_array_new(false, true, sizeof(DataSpot))};
    data_scan_samples(scan, add_sample, &builder);
    idmap_clear(&builder.ids);
    idmap_clear(&builder.threads);
    votes_clear(&builder.owners);
    votes_clear(&builder.functions);
    g_array_sort(builder.spots, heaviest_first);
    return builder.spots;
}

void data_spot_narrow(const DataSpot *spot, Filter *filter)
{
    if (spot->end == 0) {
        filter->object = spot->object->name;
        filter->object_module = spot->object->module;
        return;
    }
    filter_add_label(filter,
                     (LabelFilter){ADDRESS_LABEL, .from = MAX(spot->start, 1), .to = spot->end});
    filter->pid = spot->process->pid;
    filter->process_start_ns = spot->process->start_ns;
    filter->process = spot->process->name;
}

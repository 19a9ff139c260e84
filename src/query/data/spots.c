#include <string.h>

#include "walk.h"

/* The weights behind what a spot names. */
typedef struct {
    uint64_t object;
    uint64_t process;
} Leads;

typedef struct {
    uint32_t shift;
    IdMap ids;
    IdMap threads;
    GArray *spots;
    GArray *leads;
    Ballot ballot;
} Spotter;

/* Objects, processes and names are at different addresses, so one ballot serves all. */
static bool takes_lead(Spotter *spotter, uint32_t row, const void *candidate, uint64_t weight,
                       uint64_t *lead)
{
    const uint64_t votes = ballot_add(&spotter->ballot, row, (uintptr_t)candidate, weight);
    if (votes < *lead)
        return false;
    *lead = votes;
    return true;
}

static void add_visit(const Visit *visit, void *user)
{
    Spotter *spotter = user;
    const uint32_t shift = spotter->shift;
    const uint64_t weight = visit->sample.weight;
    const uint64_t start = visit->address >> shift << shift;
    const uint32_t row =
        shift == SPOTS_BY_OBJECT
            ? walk_row(&spotter->ids, spotter->spots, (uintptr_t)visit->object, 0)
            : walk_row(&spotter->ids, spotter->spots, start, process_number(visit->process));
    g_array_set_size(spotter->leads, spotter->spots->len);
    DataSpot *spot = &g_array_index(spotter->spots, DataSpot, row);
    Leads *leads = &g_array_index(spotter->leads, Leads, row);

    amount_add(&spot->amount, visit);
    if (shift == SPOTS_BY_OBJECT) {
        spot->object = visit->object;
        spot->shared |= spot->process != NULL && spot->process != visit->process;
        if (takes_lead(spotter, row, visit->process, weight, &leads->process))
            spot->process = visit->process;
    } else {
        spot->start = start;
        spot->end = start + MIN(UINT64_C(1) << shift, UINT64_MAX - start);
        spot->process = visit->process;
        if (takes_lead(spotter, row, visit->object, weight, &leads->object))
            spot->object = visit->object;
    }
    if (takes_lead(spotter, row, visit->site->function, weight, &spot->function_weight))
        spot->function = visit->site->function;
    const uint32_t pairs = spotter->threads.count;
    idmap_intern(&spotter->threads, (uint32_t)visit->tid, row, 1);
    spot->threads += spotter->threads.count - pairs;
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

GArray *spots_list(const Walk *walk, uint32_t shift)
{
    g_autoptr(GArray) leads = g_array_new(false, true, sizeof(Leads));
    Spotter spotter = {
        .shift = shift, .spots = g_array_new(false, true, sizeof(DataSpot)), .leads = leads};
    walk_samples(walk, add_visit, &spotter);
    idmap_clear(&spotter.ids);
    idmap_clear(&spotter.threads);
    ballot_clear(&spotter.ballot);
    g_array_sort(spotter.spots, heaviest_first);
    return spotter.spots;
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

#include "heap_excerpt.h"

#include "drilltop/base/idmap.h"
#include "drilltop/model/heap.h"

/* When a cohort's bytes were freed. */
typedef struct {
    bool wanted;
    uint64_t early_bytes; /* before `base_ns` */
    uint64_t within_bytes;
    uint64_t later_bytes;
} Fate;

struct HeapExcerpt {
    TimeRange range;
    uint64_t base_ns; /* no interval that reaches into the range starts before it */
    const Subset *subset;
    const Dictionary *dictionary;
    IdMap ids;
    GArray *fates; /* by a cohort's id in `ids`; the first stands for unknown ones */
};

static Fate *fate_of(const HeapExcerpt *heap, uint64_t cohort)
{
    return &g_array_index(heap->fates, Fate, idmap_find(&heap->ids, cohort, 0));
}

static void begin_segment(const Dictionary *dictionary, void *user)
{
    ((HeapExcerpt *)user)->dictionary = dictionary;
}

static void note_cohort(HeapExcerpt *heap, const Sample *row, const Task *task)
{
    const Subset *subset = heap->subset;
    if (row->time_ns >= heap->range.to_ns ||
        (subset != NULL && !subset->has_task(task, subset->user)))
        return;
    idmap_intern(&heap->ids, row->address, 0, heap->ids.count + 1);
    g_array_set_size(heap->fates, heap->ids.count + 1);
    fate_of(heap, row->address)->wanted = true;
}

static void note_release(const HeapExcerpt *heap, const Sample *row)
{
    Fate *fate = fate_of(heap, row->address);
    const bool outside = (row->flags & HEAP_ROW_OUTSIDE) != 0;
    const bool at_exit = (row->flags & HEAP_ROW_AT_EXIT) != 0;
    if (row->time_ns < heap->base_ns && !outside)
        fate->early_bytes += row->weight;
    else if (!at_exit && (outside || row->time_ns >= heap->range.to_ns))
        fate->later_bytes += row->weight;
    else if (!at_exit)
        fate->within_bytes += row->weight;
}

/* A cohort's row comes before its releases. */
static void note_block(const SampleBlock *block, void *user)
{
    HeapExcerpt *heap = user;
    for (size_t i = 0; i < block->count; i++) {
        const Sample row = sample_at(block, i);
        if ((row.flags & HEAP_ROW_RELEASE) != 0)
            note_release(heap, &row);
        else
            note_cohort(heap, &row, dictionary_task(heap->dictionary, (uint32_t)block->task[i]));
    }
}

HeapExcerpt *heap_excerpt_new(Store *store, TimeRange range, const Subset *subset)
{
    HeapExcerpt *heap = g_new(HeapExcerpt, 1);
    *heap = (HeapExcerpt){range, range.from_ns - MIN(range.from_ns, HEAP_MAX_SPAN_NS), subset,
                          .fates = g_array_set_size(g_array_new(false, true, sizeof(Fate)), 1)};
    store_scan_stored(store, store_find_profile(store, PROFILE_HEAP_LIVE), TIME_RANGE_ALL,
                      &(SampleVisitor){begin_segment, note_block, NULL}, heap);
    return heap;
}

void heap_excerpt_free(HeapExcerpt *heap)
{
    idmap_clear(&heap->ids);
    g_array_unref(heap->fates);
    g_free(heap);
}

bool heap_excerpt_covers(const Profile *profile)
{
    return strcmp(profile->name, PROFILE_HEAP_LIVE) == 0 ||
           strcmp(profile->name, PROFILE_HEAP_PEAK) == 0;
}

/* Ends the row's span with the range, and gives what falls in that part of an amount. */
static uint64_t share_within(const HeapExcerpt *heap, Sample *row, uint64_t amount)
{
    const TimeRange whole = {row->time_ns, row->time_ns + row->span_ns};
    if (whole.to_ns <= heap->range.to_ns)
        return amount;
    row->span_ns = heap->range.to_ns - row->time_ns;
    return range_share(whole, (TimeRange){row->time_ns, heap->range.to_ns}, amount);
}

static uint64_t less(uint64_t bytes, uint64_t freed_bytes)
{
    return bytes - MIN(bytes, freed_bytes);
}

static size_t cohort_rows(const HeapExcerpt *heap, Sample row, Sample out[HEAP_EXCERPT_MAX_ROWS])
{
    const Fate *fate = fate_of(heap, row.address);
    const uint64_t bytes = less(row.weight, fate->early_bytes);
    out[0] = row;
    out[0].weight = share_within(heap, &out[0], bytes);
    if (out[0].weight == 0 || row.time_ns < heap->base_ns)
        return out[0].weight > 0;
    const uint64_t lasting_bytes =
        share_within(heap, &row, less(less(bytes, fate->within_bytes), fate->later_bytes));
    out[1] = (Sample){(heap->range.to_ns - 1) / NS_PER_US * NS_PER_US,
                      less(less(out[0].weight, fate->within_bytes), lasting_bytes), SAMPLE_NO_CPU,
                      HEAP_ROW_RELEASE | HEAP_ROW_OUTSIDE, .address = row.address};
    return out[1].weight > 0 ? 2 : 1;
}

size_t heap_excerpt_rows(const HeapExcerpt *heap, const Profile *profile, Sample row,
                         bool task_wanted, Sample out[HEAP_EXCERPT_MAX_ROWS])
{
    const bool release = (row.flags & HEAP_ROW_RELEASE) != 0;
    if (!release && strcmp(profile->name, PROFILE_HEAP_LIVE) == 0)
        return task_wanted ? cohort_rows(heap, row, out) : 0;
    if (row.time_ns < heap->base_ns)
        return 0;
    out[0] = row;
    out[0].weight = share_within(heap, &out[0], row.weight);
    if (release)
        return fate_of(heap, row.address)->wanted && (row.flags & HEAP_ROW_OUTSIDE) == 0;
    if ((row.flags & HEAP_ROW_SUMMIT) == 0)
        return task_wanted;
    out[0].flags |= heap->subset != NULL ? HEAP_ROW_OUTSIDE : 0;
    return 1;
}

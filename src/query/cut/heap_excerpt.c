#include "heap_excerpt.h"

/* When a cohort's bytes were freed. */
typedef struct {
    uint64_t early_bytes; /* before `base_ns` */
    uint64_t within_bytes;
    uint64_t later_bytes;
} Releases;

HeapExcerpt heap_excerpt_start(const Store *store, TimeRange range, bool partial)
{
    const uint64_t base_ns = range.from_ns - MIN(range.from_ns, HEAP_MAX_SPAN_NS);
    GArray *releases = g_array_set_size(g_array_new(false, true, sizeof(Releases)), 1);
    return (HeapExcerpt){range, base_ns, partial, {store}, .releases = releases};
}

void heap_excerpt_clear(HeapExcerpt *heap)
{
    entry_reader_clear(&heap->reader);
    idmap_clear(&heap->ids);
    g_array_unref(heap->releases);
}

/* A cohort's row comes before its releases. */
void heap_excerpt_note(HeapExcerpt *heap, const SampleBlock *block, size_t index, bool wanted)
{
    const CohortKey key = entry_cohort(&heap->reader, block, index);
    const HeapEntry entry = entry_kind(&heap->reader, block, index);
    const Sample row = sample_at(block, index);
    if (entry == ENTRY_ALLOCATION && wanted && row.time_ns < heap->range.to_ns) {
        idmap_number(&heap->ids, key.id, key.run);
        g_array_set_size(heap->releases, heap->ids.count + 1);
    }
    Releases *releases =
        &g_array_index(heap->releases, Releases, idmap_find(&heap->ids, key.id, key.run));
    if ((entry == ENTRY_RELEASE || entry == ENTRY_EXIT) && row.time_ns < heap->base_ns)
        releases->early_bytes += row.weight;
    else if (entry == ENTRY_RELEASE && row.time_ns < heap->range.to_ns)
        releases->within_bytes += row.weight;
    else if (entry == ENTRY_RELEASE || entry == ENTRY_LATER_RELEASE)
        releases->later_bytes += row.weight;
}

/* Cuts the row's span at the range's end, and returns the share of `amount` that remains. */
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

/* Gives the cohort less its releases before the range, and one row for its releases after it. */
static size_t cohort_rows(const HeapExcerpt *heap, HeapRow out[HEAP_EXCERPT_MAX_ROWS])
{
    const Releases *releases = &g_array_index(heap->releases, Releases, out[0].cohort);
    Sample row = out[0].sample;
    const uint64_t bytes = less(row.weight, releases->early_bytes);
    const uint64_t kept_bytes = out[0].sample.weight = share_within(heap, &out[0].sample, bytes);
    if (kept_bytes == 0 || row.time_ns < heap->base_ns)
        return kept_bytes > 0;
    const uint64_t lasting_bytes =
        share_within(heap, &row, less(less(bytes, releases->within_bytes), releases->later_bytes));
    const Sample release = {(heap->range.to_ns - 1) / NS_PER_US * NS_PER_US,
                            less(less(kept_bytes, releases->within_bytes), lasting_bytes),
                            SAMPLE_NO_CPU};
    out[1] = (HeapRow){release, ENTRY_LATER_RELEASE, out[0].cohort};
    return release.weight > 0 ? 2 : 1;
}

size_t heap_excerpt_rows(const HeapExcerpt *heap, const SampleBlock *block, size_t index,
                         bool wanted, HeapRow out[HEAP_EXCERPT_MAX_ROWS])
{
    const CohortKey key = entry_cohort(&heap->reader, block, index);
    const HeapEntry entry = entry_kind(&heap->reader, block, index);
    /* A damaged description may give those two labels types that the new values do not have. */
    if (heap->reader.entry < 0 || heap->reader.cohort < 0)
        return 0;
    out[0] = (HeapRow){sample_at(block, index), entry, idmap_find(&heap->ids, key.id, key.run)};
    if (entry == ENTRY_ALLOCATION && heap->reader.profile->total == TOTAL_NEVER_RELEASED)
        return wanted ? cohort_rows(heap, out) : 0;
    if (out[0].sample.time_ns < heap->base_ns)
        return 0;
    out[0].sample.weight = share_within(heap, &out[0].sample, out[0].sample.weight);
    if (entry == ENTRY_RELEASE || entry == ENTRY_EXIT)
        return out[0].cohort != 0;
    if (entry != ENTRY_PEAK && entry != ENTRY_SHARED_PEAK)
        return entry == ENTRY_ALLOCATION && wanted;
    out[0].entry = heap->partial ? ENTRY_SHARED_PEAK : entry;
    return 1;
}

#include "drilltop/query/heap.h"

static const struct {
    const char *profile;
    const char *title;
} FIGURES[HEAP_FIGURE_COUNT] = {
    {PROFILE_HEAP_ALLOCATED, "Allocated"},
    {PROFILE_HEAP_ALLOCATIONS, "Allocations"},
    {PROFILE_HEAP_TEMPORARY, "Temporary allocations"},
    {PROFILE_HEAP_PEAK, "Peak"},
    {PROFILE_HEAP_RETAINED, "Live at window's end"},
    {PROFILE_HEAP_LIVE, "Still live"},
    {PROFILE_HEAP_LEAKED, "Leaked at exit"},
};

bool heap_is_recorded(const Store *store)
{
    for (size_t i = 0; i < HEAP_FIGURE_COUNT; i++)
        if (store_find_profile(store, FIGURES[i].profile) == NULL)
            return false;
    return true;
}

static HeapFigure sum_figure(Store *store, Query query, size_t index)
{
    query.profile = store_find_profile(store, FIGURES[index].profile);
    Tally *tally = tally_new(store, &query);
    return (HeapFigure){query.profile, FIGURES[index].profile + strlen("heap."),
                        FIGURES[index].title, tally,
                        hotspots_list_busy(tally, GROUP_FUNCTION, NULL)};
}

static void add_to_class(const QuerySample *sample, void *sums)
{
    ((uint64_t *)sums)[(sample->sample.flags & HEAP_CLASS_MASK) >> HEAP_CLASS_SHIFT] +=
        sample->sample.weight;
}

static void sum_sizes(HeapSummary *summary, Store *store, Query query)
{
    uint64_t counts[HEAP_SIZE_CLASSES] = {0};
    uint64_t bytes[HEAP_SIZE_CLASSES] = {0};
    query.profile = store_find_profile(store, PROFILE_HEAP_ALLOCATIONS);
    query_each_sample(store, &query, add_to_class, counts);
    query.profile = store_find_profile(store, PROFILE_HEAP_ALLOCATED);
    query_each_sample(store, &query, add_to_class, bytes);

    uint32_t end = HEAP_SIZE_CLASSES;
    while (end > 0 && counts[end - 1] == 0 && bytes[end - 1] == 0)
        end--;
    for (uint32_t i = 0; i < end; i++) {
        if (summary->size_count == 0 && counts[i] == 0 && bytes[i] == 0)
            continue;
        const uint64_t max_bytes = UINT64_C(1) << i;
        summary->sizes[summary->size_count++] =
            (HeapSizes){i == 0 ? 0 : max_bytes / 2 + 1, max_bytes, counts[i], bytes[i]};
        summary->allocations += counts[i];
        summary->allocated_bytes += bytes[i];
    }
}

HeapSummary *heap_summary_new(Store *store, const Query *query)
{
    HeapSummary *summary = g_new0(HeapSummary, 1);
    for (size_t i = 0; i < HEAP_FIGURE_COUNT; i++)
        summary->figures[i] = sum_figure(store, *query, i);
    sum_sizes(summary, store, *query);
    return summary;
}

void heap_summary_free(HeapSummary *summary)
{
    for (size_t i = 0; i < HEAP_FIGURE_COUNT; i++) {
        g_array_unref(summary->figures[i].owners);
        tally_free(summary->figures[i].tally);
    }
    g_free(summary);
}

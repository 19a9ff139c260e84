#include "drilltop/query/heap.h"

/* The first profile of allocations in that unit, which is the one that has them all. */
static const Profile *find_total(const Store *store, Unit unit)
{
    const Profile *profile = NULL;
    for (uint32_t i = 0; (profile = store_profile(store, i)) != NULL; i++)
        if ((profile->traits & PROFILE_ALLOCATIONS) != 0 && profile->unit == unit)
            break;
    return profile;
}

const Profile *heap_find_counts(const Store *store)
{
    return find_total(store, UNIT_COUNT);
}

static HeapFigure sum_figure(Store *store, const Query *query)
{
    const char *dot = strrchr(query->profile->name, '.');
    Tally *tally = tally_new(store, query);
    return (HeapFigure){query->profile, dot != NULL ? dot + 1 : query->profile->name, tally,
                        hotspots_list_with_self(tally, GROUP_FUNCTION, NULL)};
}

static void sum_by_size(Store *store, Query query, Unit unit, uint64_t sums[HEAP_SIZE_CLASSES])
{
    query.profile = find_total(store, unit);
    if (query.profile == NULL)
        return;
    query.group_label = SIZE_LABEL;
    g_autoptr(Tally) tally = tally_new_by(store, &query, GROUP_LABEL);
    g_autoptr(GArray) rows = hotspots_list(tally, GROUP_LABEL);
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        sums[heap_size_class(g_ascii_strtoull(row->name, NULL, 10)) % HEAP_SIZE_CLASSES] +=
            row->self;
    }
}

static void sum_sizes(HeapSummary *summary, Store *store, Query query)
{
    uint64_t counts[HEAP_SIZE_CLASSES] = {0};
    uint64_t bytes[HEAP_SIZE_CLASSES] = {0};
    sum_by_size(store, query, UNIT_COUNT, counts);
    sum_by_size(store, query, UNIT_BYTES, bytes);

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
    summary->counts = heap_find_counts(store);
    Query each = {NULL, query->window, query->filter};
    for (uint32_t i = 0; (each.profile = store_profile(store, i)) != NULL; i++)
        if ((each.profile->traits & PROFILE_ALLOCATIONS) != 0)
            summary->figures[summary->figure_count++] = sum_figure(store, &each);
    sum_sizes(summary, store, each);
    return summary;
}

void heap_summary_free(HeapSummary *summary)
{
    for (size_t i = 0; i < summary->figure_count; i++) {
        g_array_unref(summary->figures[i].owners);
        tally_free(summary->figures[i].tally);
    }
    g_free(summary);
}

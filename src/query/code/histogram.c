#include "drilltop/query/histogram.h"

AddressRange histogram_routine_range(const Routine *routine)
{
    const uint64_t start = MIN(routine->start, UINT64_MAX - 1);
    return (AddressRange){start, start + CLAMP(routine->size_bytes, 1, UINT64_MAX - start)};
}

AddressRange histogram_module_range(const Sites *sites, const Routine *member)
{
    AddressRange range = histogram_routine_range(member);
    for (guint i = 0; i < sites->routines->len; i++) {
        const Routine *routine = sites->routines->pdata[i];
        const AddressRange part = histogram_routine_range(routine);
        if (routine_shares_module(routine, member))
            range = (AddressRange){MIN(range.start, part.start), MAX(range.end, part.end)};
    }
    return range;
}

static bool is_hotter(const Site *site, const Site *other)
{
    return other == NULL || site->heat.self > other->heat.self ||
           (site->heat.self == other->heat.self && site->heat.total > other->heat.total);
}

GArray *histogram_count(const Sites *sites, const Routine *member, AddressRange range,
                        uint32_t limit)
{
    const uint64_t bucket_bytes = (range.end - range.start - 1) / limit + 1;
    GArray *buckets = g_array_new(false, false, sizeof(Bucket));
    for (uint64_t start = range.start; start < range.end;) {
        const Bucket bucket = {.range = {start, start + MIN(bucket_bytes, range.end - start)}};
        g_array_append_val(buckets, bucket);
        start = bucket.range.end;
    }
    g_autoptr(GArray) credits = credits_new();
    for (guint i = 0; i < sites->all->len; i++) {
        const Site *site = sites->all->pdata[i];
        if (!address_range_holds(range, site->address) ||
            !routine_shares_module(site->routine, member))
            continue;
        Bucket *bucket =
            &g_array_index(buckets, Bucket, (site->address - range.start) / bucket_bytes);
        credits_add(credits, site, &bucket->heat, true);
        if (is_hotter(site, bucket->hottest))
            bucket->hottest = site;
    }
    sites_credit(sites, credits);
    return buckets;
}

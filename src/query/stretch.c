#include "drilltop/query/stretch.h"

Summary stretch_summarize(const Store *store, const char *metric, TimeRange range)
{
    Summary summary;
    store_summarize(store, metric, (uint64_t[]){range.from_ns, range.to_ns}, 1, &summary);
    return summary;
}

uint64_t stretch_downtime_ns(const Store *store, TimeRange range)
{
    uint64_t sum_ns = 0;
    const Stint *stint;
    for (uint32_t i = 1; (stint = store_stint(store, i)) != NULL; i++)
        sum_ns += range_length_ns(
            range_intersect(range, (TimeRange){stint->after_ns, stint->run.start_ns}));
    return sum_ns;
}

bool stretch_is_unrecorded(const Store *store, TimeRange range)
{
    const size_t next = store_interval_at(store, range.from_ns);
    return next > 0 && next < store_interval_count(store) &&
           store_interval(store, next).from_ns >= range.to_ns;
}

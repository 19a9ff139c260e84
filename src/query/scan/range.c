#include "drilltop/query/range.h"

Summary range_summarize(const Store *store, const char *metric, TimeRange range)
{
    Summary summary;
    store_summarize(store, metric, (uint64_t[]){range.from_ns, range.to_ns}, 1, &summary);
    return summary;
}

uint64_t range_downtime_ns(const Store *store, TimeRange range)
{
    uint64_t sum_ns = 0;
    const RunSpan *run_span;
    for (uint32_t i = 1; (run_span = store_run_span(store, i)) != NULL; i++)
        sum_ns += range_length_ns(
            range_intersect(range, (TimeRange){run_span->after_ns, run_span->run.start_ns}));
    return sum_ns;
}

bool range_is_unrecorded(const Store *store, TimeRange range)
{
    const size_t next = store_interval_at(store, range.from_ns);
    return next > 0 && next < store_interval_count(store) &&
           store_interval(store, next).from_ns >= range.to_ns;
}

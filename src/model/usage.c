#include "drilltop/model/usage.h"

#include <stddef.h>

static int64_t growth_in(const Usage *usage, TimeRange part)
{
    const bool shrank = usage->growth_bytes < 0;
    const uint64_t bytes = (uint64_t)usage->growth_bytes;
    const uint64_t share = range_share(usage->range, part, shrank ? 0 - bytes : bytes);
    return (int64_t)(shrank ? 0 - share : share);
}

uint64_t usage_written_bytes(const Usage *usage)
{
    const uint64_t written = usage->amounts[AMOUNT_WRITTEN_BYTES];
    const uint64_t cancelled = usage->amounts[AMOUNT_CANCELLED_BYTES];
    return written > cancelled ? written - cancelled : 0;
}

bool usage_cut(Usage *usage, TimeRange window)
{
    const TimeRange whole = usage->range;
    const TimeRange part = range_intersect(whole, window);
    if (range_length_ns(part) == 0)
        return range_length_ns(whole) == 0 && range_contains(window, whole.from_ns);
    if (range_length_ns(part) == range_length_ns(whole))
        return true;
    if (part.to_ns < whole.to_ns) {
        usage->rss_bytes -= (uint64_t)growth_in(usage, (TimeRange){part.to_ns, whole.to_ns});
        usage->flags &= ~(uint32_t)USAGE_EXITED;
    }
    usage->growth_bytes = growth_in(usage, part);
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        usage->amounts[i] = range_share(whole, part, usage->amounts[i]);
    usage->range = part;
    return true;
}

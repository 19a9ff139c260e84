#include "mapping_budget.h"

/* 4,000 records a second, after a burst of 20,000. */
#define RECORD_COST_NS (250 * NS_PER_US)
#define BURST_NS (5 * NS_PER_S)
#define REST_NS NS_PER_S

static bool tells_of_mappings(const Ring *ring)
{
    return ring->stream->source.profile == SOURCE_DATA_MAPPINGS;
}

void mapping_budget_review(MappingBudget *budget, GPtrArray *rings, const Pass *pass)
{
    const uint64_t now_ns = pass->until_ns;
    const Source *source = NULL;
    budget->paid_ns = MAX(budget->paid_ns, now_ns);
    for (guint i = 0; i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        if (!tells_of_mappings(ring))
            continue;
        source = &ring->stream->source;
        budget->paid_ns += ring->drained * RECORD_COST_NS;
    }
    const bool rested = budget->resume_ns != 0;
    const bool rests = rested ? now_ns < budget->resume_ns : budget->paid_ns > now_ns + BURST_NS;
    if (rests == rested)
        return;
    for (guint i = 0; i < rings->len; i++)
        if (tells_of_mappings(rings->pdata[i]))
            ring_set_paused(rings->pdata[i], rests);
    budget->resume_ns = rests ? budget->paid_ns - BURST_NS + REST_NS : 0;
    const TimeRange untold = {now_ns, MAX(budget->resume_ns, clock_now_ns())};
    batch_add_gap(pass->batch, source, (Gap){untold, .lost = 1});
}

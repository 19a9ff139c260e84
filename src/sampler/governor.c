#include "governor.h"

#define FAULT_SAMPLES_HZ 400
#define FAULT_BURST_NS (2 * NS_PER_S)
/* A wait takes three to five records, and one copy of a stack. */
#define SWITCH_RECORDS_HZ 5000
#define SWITCH_BURST_NS NS_PER_S
#define LONGEST_DEBT_NS (4 * NS_PER_S)

uint64_t budget_spend(Budget *budget, uint64_t now_ns, uint64_t records, uint32_t rate_hz)
{
    const uint64_t until_ns = MAX(budget->paid_until_ns, now_ns) + records * NS_PER_S / rate_hz;
    budget->paid_until_ns = MIN(until_ns, now_ns + LONGEST_DEBT_NS);
    return budget->paid_until_ns - now_ns;
}

static bool is_for_faults(const Ring *ring)
{
    return ring->stream->gear == GEAR_CALM || ring->stream->gear == GEAR_STORM;
}

static void review_faults(Governor *governor, GPtrArray *rings, uint64_t now_ns)
{
    uint64_t samples = 0;
    bool full = false;
    for (guint i = 0; i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        samples += is_for_faults(ring) ? ring->drained : 0;
        full |= is_for_faults(ring) && ring->full_ns >= now_ns;
    }
    /* Whatever kept us from draining in time may well do so again. */
    if (full)
        samples = MAX(samples, FAULT_SAMPLES_HZ / 2);
    const uint64_t debt_ns = budget_spend(&governor->faults, now_ns, samples, FAULT_SAMPLES_HZ);
    const bool storm =
        full || debt_ns > (governor->fault_storm ? FAULT_BURST_NS / 8 : FAULT_BURST_NS);
    if (storm == governor->fault_storm)
        return;
    governor->fault_storm = storm;
    for (guint i = 0; i < rings->len; i++) {
        Ring *ring = rings->pdata[i];
        if (is_for_faults(ring))
            ring_set_paused(ring, storm == (ring->stream->gear == GEAR_CALM));
    }
}

static void review_switches(Governor *governor, GPtrArray *rings, const Pass *pass)
{
    const Source *source = NULL;
    uint64_t records = 0;
    uint64_t whole_until_ns = pass->until_ns;
    for (guint i = 0; i < rings->len; i++) {
        Ring *ring = rings->pdata[i];
        if (ring->stream->source.profile != SOURCE_SWITCHES || ring_is_paused(ring))
            continue;
        source = &ring->stream->source;
        records += ring->drained;
        if (ring->full_ns >= pass->until_ns)
            whole_until_ns = MIN(whole_until_ns, ring->last_ns);
    }
    const uint64_t debt_ns =
        budget_spend(&governor->switches, pass->until_ns, records, SWITCH_RECORDS_HZ);
    if (source == NULL || (debt_ns <= SWITCH_BURST_NS && whole_until_ns == pass->until_ns))
        return;
    for (guint i = 0; i < rings->len; i++) {
        Ring *ring = rings->pdata[i];
        if (ring->stream->gear == GEAR_TRACE)
            ring_set_paused(ring, true);
    }
    governor->switches = (Budget){0};
    batch_add_gap(pass->batch, source, (Gap){.range = {whole_until_ns, pass->until_ns}});
}

void governor_review(Governor *governor, GPtrArray *rings, const Pass *pass)
{
    review_faults(governor, rings, pass->until_ns);
    review_switches(governor, rings, pass);
}

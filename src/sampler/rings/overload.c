#include "overload.h"

#define FAULT_SAMPLES_HZ 400
#define FAULT_BURST_SAMPLES 800
/* Some programs never stop faulting. Then only one sample in so many is unwound. */
#define FAULT_STACKS_HZ 125
#define FAULT_BURST_STACKS 2000
#define FAULT_SAMPLES_PER_STACK 4
/* A wait takes three to five records, and one copy of a stack. */
#define SWITCH_RECORDS_HZ 5000
#define SWITCH_BURST_RECORDS 5000
#define MAPPING_RECORDS_HZ 4000
#define MAPPING_BURST_RECORDS 20000
#define MAPPING_REST_NS NS_PER_S

/* Charges for records that are earned back at `rate_hz`, and returns how many are owed. */
static uint64_t spend(Budget *budget, uint64_t now_ns, uint64_t records, uint32_t rate_hz,
                      uint64_t most_owed)
{
    const uint64_t cost_ns = NS_PER_S / rate_hz;
    const uint64_t until_ns = MAX(budget->paid_until_ns, now_ns) + records * cost_ns;
    budget->paid_until_ns = MIN(until_ns, now_ns + most_owed * cost_ns);
    return (budget->paid_until_ns - now_ns) / cost_ns;
}

static bool is_for_faults(const Ring *ring)
{
    return ring->stream->gear != GEAR_ALWAYS && ring->stream->gear != GEAR_TRACE;
}

static void review_fault_stacks(Governor *governor, uint64_t now_ns, uint64_t samples)
{
    const uint64_t owed =
        spend(&governor->fault_stacks, now_ns, samples / (governor->faults_merged + 1),
              FAULT_STACKS_HZ, FAULT_BURST_STACKS + FAULT_STACKS_HZ);
    governor->faults_merged = owed > FAULT_BURST_STACKS ? FAULT_SAMPLES_PER_STACK - 1 : 0;
}

static void review_faults(Governor *governor, GPtrArray *rings, uint64_t now_ns)
{
    uint64_t samples = 0;
    uint64_t faults = 0;
    bool full = false;
    for (guint i = 0; i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        if (!is_for_faults(ring))
            continue;
        samples += ring->drained;
        faults += ring->drained_period;
        full |= ring->full_ns >= now_ns;
    }
    review_fault_stacks(governor, now_ns, samples);
    /* A storm lasts for as long as the faster event would overspend. */
    if (governor->fault_storm)
        samples = MAX(samples, faults);
    /* Whatever kept us from draining in time may well do so again. */
    if (full)
        samples = MAX(samples, FAULT_BURST_SAMPLES / 4);
    const uint64_t owed =
        spend(&governor->faults, now_ns, samples, FAULT_SAMPLES_HZ, FAULT_BURST_SAMPLES * 9 / 8);
    const bool storm =
        full || owed > (governor->fault_storm ? FAULT_BURST_SAMPLES / 8 : FAULT_BURST_SAMPLES);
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
    const uint64_t owed = spend(&governor->switches, pass->until_ns, records, SWITCH_RECORDS_HZ,
                                4 * SWITCH_BURST_RECORDS);
    const bool whole = whole_until_ns == pass->until_ns && !governor->trace_lacks_cpu;
    governor->trace_lacks_cpu = false;
    if (source == NULL || (owed <= SWITCH_BURST_RECORDS && whole))
        return;
    for (guint i = 0; i < rings->len; i++) {
        Ring *ring = rings->pdata[i];
        if (ring->stream->gear == GEAR_TRACE)
            ring_set_paused(ring, true);
    }
    governor->switches = (Budget){0};
    batch_add_gap(pass->batch, source, (Gap){.range = {whole_until_ns, pass->until_ns}});
}

static bool tells_of_mappings(const Ring *ring)
{
    return ring->stream->source.profile == SOURCE_DATA_MAPPINGS;
}

/* A rest also spares the process that makes the mappings. */
static void review_mappings(Governor *governor, GPtrArray *rings, const Pass *pass)
{
    const uint64_t now_ns = pass->until_ns;
    const Source *source = NULL;
    uint64_t records = 0;
    for (guint i = 0; i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        if (!tells_of_mappings(ring))
            continue;
        source = &ring->stream->source;
        records += ring->drained;
    }
    const uint64_t owed =
        spend(&governor->mappings, now_ns, records, MAPPING_RECORDS_HZ, UINT32_MAX);
    const bool rested = governor->mappings_resume_ns != 0;
    const bool rests =
        rested ? now_ns < governor->mappings_resume_ns : owed > MAPPING_BURST_RECORDS;
    if (rests == rested)
        return;
    for (guint i = 0; i < rings->len; i++)
        if (tells_of_mappings(rings->pdata[i]))
            ring_set_paused(rings->pdata[i], rests);
    governor->mappings_resume_ns =
        rests ? now_ns + (owed - MAPPING_BURST_RECORDS) * NS_PER_S / MAPPING_RECORDS_HZ +
                    MAPPING_REST_NS
              : 0;
    const TimeRange untold = {now_ns, MAX(governor->mappings_resume_ns, clock_now_ns())};
    batch_add_gap(pass->batch, source, (Gap){untold, .lost = 1});
}

void governor_review(Governor *governor, GPtrArray *rings, const Pass *pass)
{
    review_faults(governor, rings, pass->until_ns);
    review_switches(governor, rings, pass);
    review_mappings(governor, rings, pass);
}

void governor_add_ring(Governor *governor, Ring *ring)
{
    if (is_for_faults(ring))
        ring_set_paused(ring, governor->fault_storm == (ring->stream->gear == GEAR_CALM));
    governor->trace_lacks_cpu |= ring->stream->gear == GEAR_TRACE;
}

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
#define MAPPING_PAUSE_NS NS_PER_S

/* Charges for records that are earned back at `rate_hz`, and returns how many are owed. */
static uint64_t spend(TokenBucket *bucket, uint64_t now_ns, uint64_t records, uint32_t rate_hz,
                      uint64_t most_owed)
{
    const uint64_t cost_ns = NS_PER_S / rate_hz;
    const uint64_t until_ns = MAX(bucket->paid_until_ns, now_ns) + records * cost_ns;
    bucket->paid_until_ns = MIN(until_ns, now_ns + most_owed * cost_ns);
    return (bucket->paid_until_ns - now_ns) / cost_ns;
}

static bool is_for_faults(const Ring *ring)
{
    return ring->stream->mode != STREAM_ALWAYS && ring->stream->mode != STREAM_TRACE;
}

static void review_fault_stacks(OverloadControl *overload, uint64_t now_ns, uint64_t samples)
{
    const uint64_t owed =
        spend(&overload->fault_stacks, now_ns, samples / (overload->faults_merged + 1),
              FAULT_STACKS_HZ, FAULT_BURST_STACKS + FAULT_STACKS_HZ);
    overload->faults_merged = owed > FAULT_BURST_STACKS ? FAULT_SAMPLES_PER_STACK - 1 : 0;
}

static void review_faults(OverloadControl *overload, GPtrArray *rings, uint64_t now_ns)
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
    review_fault_stacks(overload, now_ns, samples);
    /* A storm lasts for as long as sampling every fault would exceed the budget. */
    if (overload->fault_storm)
        samples = MAX(samples, faults);
    /* Whatever kept us from draining in time may well do so again. */
    if (full)
        samples = MAX(samples, FAULT_BURST_SAMPLES / 4);
    const uint64_t owed =
        spend(&overload->faults, now_ns, samples, FAULT_SAMPLES_HZ, FAULT_BURST_SAMPLES * 9 / 8);
    const bool storm =
        full || owed > (overload->fault_storm ? FAULT_BURST_SAMPLES / 8 : FAULT_BURST_SAMPLES);
    if (storm == overload->fault_storm)
        return;
    overload->fault_storm = storm;
    for (guint i = 0; i < rings->len; i++) {
        Ring *ring = rings->pdata[i];
        if (is_for_faults(ring))
            ring_set_paused(ring, storm == (ring->stream->mode == STREAM_FAULTS));
    }
}

static void review_switches(OverloadControl *overload, GPtrArray *rings, const DrainPass *pass)
{
    const RecordSource *source = NULL;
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
    const uint64_t owed = spend(&overload->switches, pass->until_ns, records, SWITCH_RECORDS_HZ,
                                4 * SWITCH_BURST_RECORDS);
    const bool whole = whole_until_ns == pass->until_ns && !overload->trace_lacks_cpu;
    overload->trace_lacks_cpu = false;
    if (source == NULL || (owed <= SWITCH_BURST_RECORDS && whole))
        return;
    for (guint i = 0; i < rings->len; i++) {
        Ring *ring = rings->pdata[i];
        if (ring->stream->mode == STREAM_TRACE)
            ring_set_paused(ring, true);
    }
    overload->switches = (TokenBucket){0};
    batch_add_gap(pass->batch, source, (Gap){.range = {whole_until_ns, pass->until_ns}});
}

static bool is_for_mappings(const Ring *ring)
{
    return ring->stream->source.profile == SOURCE_DATA_MAPPINGS;
}

/* A pause also speeds up the process that makes the mappings. */
static void review_mappings(OverloadControl *overload, GPtrArray *rings, const DrainPass *pass)
{
    const uint64_t now_ns = pass->until_ns;
    const RecordSource *source = NULL;
    uint64_t records = 0;
    for (guint i = 0; i < rings->len; i++) {
        const Ring *ring = rings->pdata[i];
        if (!is_for_mappings(ring))
            continue;
        source = &ring->stream->source;
        records += ring->drained;
    }
    const uint64_t owed =
        spend(&overload->mappings, now_ns, records, MAPPING_RECORDS_HZ, UINT32_MAX);
    const bool was_paused = overload->mappings_resume_ns != 0;
    const bool paused =
        was_paused ? now_ns < overload->mappings_resume_ns : owed > MAPPING_BURST_RECORDS;
    if (paused == was_paused)
        return;
    for (guint i = 0; i < rings->len; i++)
        if (is_for_mappings(rings->pdata[i]))
            ring_set_paused(rings->pdata[i], paused);
    overload->mappings_resume_ns =
        paused ? now_ns + (owed - MAPPING_BURST_RECORDS) * NS_PER_S / MAPPING_RECORDS_HZ +
                     MAPPING_PAUSE_NS
               : 0;
    const TimeRange missed = {now_ns, MAX(overload->mappings_resume_ns, clock_now_ns())};
    batch_add_gap(pass->batch, source, (Gap){missed, .lost = 1});
}

void overload_review(OverloadControl *overload, GPtrArray *rings, const DrainPass *pass)
{
    review_faults(overload, rings, pass->until_ns);
    review_switches(overload, rings, pass);
    review_mappings(overload, rings, pass);
}

void overload_add_ring(OverloadControl *overload, Ring *ring)
{
    if (is_for_faults(ring))
        ring_set_paused(ring, overload->fault_storm == (ring->stream->mode == STREAM_FAULTS));
    overload->trace_lacks_cpu |= ring->stream->mode == STREAM_TRACE;
}

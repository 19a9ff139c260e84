/* The draining thread's side of a ring: records to a batch, and losses to gaps. */
#include <limits.h>
#include <string.h>

#include "ring.h"

#define CACHE_LINE_BYTES 64
#define PREFETCH_BYTES 8192
/* All fields but the stack copy lie within this many bytes of where two samples meet. */
#define BOUNDARY_BYTES 512
#define GOLDEN_FRACTION UINT32_C(0x9e3779b9)

static bool is_side_band(const Ring *ring)
{
    const uint32_t profile = ring->stream->source.profile;
    return profile == SOURCE_SIDE_BAND || profile == SOURCE_DATA_MAPPINGS;
}

/* How many of `count` samples thinning would have kept, rounded up so that every loss shows. */
static uint64_t thinned(const Ring *ring, uint64_t count)
{
    const uint32_t thinning = ring->stream->source.thinning;
    return (count + thinning - 1) / thinning;
}

/* The kernel reports a loss only with its next record, which may come long after the drain. */
static void add_kernel_loss(Ring *ring, const DrainPass *pass, uint64_t lost, uint64_t reported_ns)
{
    const uint64_t to_ns =
        ring->full_ns > ring->last_ns ? MIN(ring->full_ns, reported_ns) : reported_ns;
    const Gap gap = {{MIN(ring->last_ns, to_ns), to_ns}, .lost = thinned(ring, lost)};
    batch_add_gap(pass->batch, &ring->stream->source, gap);
    ring->lost_reported += lost;
}

static void add_pause(Ring *ring, const DrainPass *pass, uint64_t resumed_ns)
{
    const TimeRange pause = {ring->throttled_ns,
                             MIN(resumed_ns, ring->throttled_ns + GAP_LONGEST_PAUSE_NS)};
    const uint64_t period_ns = NS_PER_S * ring->stream->source.thinning / ring->stream->rate_hz;
    ring->paused_ns += range_length_ns(pause);
    const Gap gap = {pause, .throttled = ring->paused_ns / period_ns};
    if (gap.throttled > 0)
        batch_add_gap(pass->batch, &ring->stream->source, gap);
    ring->paused_ns %= period_ns;
    ring->throttled_ns = 0;
}

static void drop(Gap *dropped, uint64_t time_ns, uint64_t count)
{
    dropped->range = range_union(dropped->range, (TimeRange){time_ns, time_ns + 1});
    dropped->lost += count;
}

/*
 * True for one in `thinning` of a thread's samples. Each thread has its own count, or threads that
 * alternate on a CPU could fall in step with it. The counts start at evenly spread values, so that
 * short-lived threads get their share.
 */
static bool survives_thinning(Ring *ring, int32_t tid, uint32_t thinning)
{
    ThinningCount *count = &ring->thinning_counts[(uint32_t)tid % RING_THINNED_THREADS];
    if (count->tid != tid) {
        *count =
            (ThinningCount){tid, (uint32_t)((uint64_t)ring->next_thinning_start * thinning >> 32)};
        ring->next_thinning_start += GOLDEN_FRACTION;
    }
    count->skipped = (count->skipped + 1) % thinning;
    return count->skipped == 0;
}

/* False to leave the sample out. A fault sample that is kept gains the weight of those skipped. */
static bool keep_sample(Ring *ring, const DrainPass *pass, Record *record)
{
    const RecordSource *source = &ring->stream->source;
    if (source->profile == SOURCE_SWITCH_STACKS)
        return record->pid != 0 && record->pid != pass->own_pid;
    if (ring->stream->jittered)
        record->sample.period = jitter_weigh(&ring->jitter);
    if (!source->adaptive)
        return source->thinning == 1 || survives_thinning(ring, record->tid, source->thinning);
    /* Keeping a sample of our own faults takes fresh memory, which faults again. */
    if (record->pid == pass->own_pid)
        return false;
    ring->drained_period += record->sample.period;
    record->sample.period += ring->skipped_period;
    /* At random, since a loop that faults in several places could fall in step with a count. */
    const bool kept =
        pass->faults_merged == 0 || g_random_int_range(0, (int32_t)pass->faults_merged + 1) == 0;
    ring->skipped_period = kept ? 0 : record->sample.period;
    return kept;
}

/* malloc may trim and regrow a heap thousands of times a second, and the kernel tells each time. */
static bool repeats_heap(Ring *ring, const Record *record)
{
    const MapRecord *map = &record->map;
    const bool is_heap = strcmp(map->path, "[heap]") == 0;
    if (is_heap && record->pid == ring->heap.pid && map->start == ring->heap.start &&
        map->size_bytes <= ring->heap.size_bytes)
        return true;
    ring->heap.pid = is_heap ? record->pid : 0;
    ring->heap.start = map->start;
    ring->heap.size_bytes = map->size_bytes;
    return false;
}

static void take_record(Ring *ring, const DrainPass *pass, const void *bytes, Record *record,
                        Gap *dropped)
{
    const RecordSource *source = &ring->stream->source;
    switch (record->type) {
    case PERF_RECORD_LOST:
        add_kernel_loss(ring, pass, record->lost, record->time_ns);
        return;
    case PERF_RECORD_LOST_SAMPLES:
        drop(dropped, record->time_ns, thinned(ring, record->lost));
        return;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        if (ring->throttled_ns != 0)
            add_pause(ring, pass, record->time_ns);
        ring->throttled_ns = record->type == PERF_RECORD_THROTTLE ? record->time_ns : 0;
        return;
    case PERF_RECORD_SAMPLE:
        if (!keep_sample(ring, pass, record))
            return;
        break;
    case PERF_RECORD_MMAP:
        if (repeats_heap(ring, record))
            return;
        break;
    default:
        break;
    }
    if (batch_size_bytes(pass->batch) <
        (is_side_band(ring) ? pass->side_band_limit_bytes : pass->limit_bytes))
        batch_add_record(pass->batch, source, bytes, record);
    else
        drop(dropped, record->time_ns, 1);
}

/* The record at `position` in one piece. Its header never wraps, since sizes are multiples of 8. */
static const struct perf_event_header *record_at(const Ring *ring, uint64_t position, void *scratch)
{
    const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
    const size_t offset = position & (ring->size_bytes - 1);
    const struct perf_event_header *header = (const void *)(data + offset);
    const size_t first_bytes = ring->size_bytes - offset;
    if (header->size <= first_bytes)
        return header;
    memcpy(scratch, header, first_bytes);
    memcpy((uint8_t *)scratch + first_bytes, data, header->size - first_bytes);
    return scratch;
}

static void prefetch(const Ring *ring, uint64_t position, size_t size_bytes, size_t step_bytes)
{
    const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
    for (size_t offset = 0; offset < size_bytes; offset += step_bytes)
        __builtin_prefetch(data + ((position + offset) & (ring->size_bytes - 1)));
}

/*
 * Samples lie a whole stack copy apart, too far for the CPU to fetch the next by itself. The ones
 * that follow are taken to be of this one's size.
 */
static void prefetch_samples(const Ring *ring, uint64_t position, size_t size_bytes,
                             size_t used_bytes)
{
    prefetch(ring, position + size_bytes, MIN(used_bytes + BOUNDARY_BYTES, PREFETCH_BYTES),
             BOUNDARY_BYTES);
    for (size_t ahead = 2; ahead <= 3; ahead++)
        prefetch(ring, position + ahead * size_bytes - BOUNDARY_BYTES / 4, BOUNDARY_BYTES,
                 CACHE_LINE_BYTES);
}

void ring_drain(Ring *ring, const DrainPass *pass)
{
    const RecordSource *source = &ring->stream->source;
    const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    const size_t largest_bytes = is_side_band(ring) ? PATH_MAX : stream_sample_bytes(ring->stream);
    const bool full = head - tail + largest_bytes > ring->size_bytes;
    if (full)
        ring->full_ns = clock_now_ns();

    Gap dropped = {0};
    ring->drained = 0;
    ring->drained_period = 0;
    ring->heap.pid = 0;
    while (tail < head) {
        const struct perf_event_header *header = record_at(ring, tail, pass->scratch);
        Record record;
        if (record_decode(&source->attr, header, header->size, &record)) {
            record.time_ns += pass->clock_offset_ns;
            if (record.time_ns > pass->until_ns)
                break;
            if (record.type == PERF_RECORD_SAMPLE && record.sample.stack != NULL)
                prefetch_samples(ring, tail, header->size, record.sample.stack_bytes);
            take_record(ring, pass, header, &record, &dropped);
            ring->drained++;
            ring->last_ns = MAX(ring->last_ns, record.time_ns);
        } else {
            drop(&dropped, ring->last_ns, 1);
        }
        tail = header->size >= sizeof *header ? tail + header->size : head;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
    if (full && is_side_band(ring)) {
        drop(&dropped, ring->last_ns, 1);
        drop(&dropped, ring->full_ns, 0);
    }
    if (dropped.lost > 0)
        batch_add_gap(pass->batch, source, dropped);
}

void ring_report_last_losses(Ring *ring, const DrainPass *pass)
{
    if (ring->lost_by_closed_events > ring->lost_reported)
        add_kernel_loss(ring, pass, ring->lost_by_closed_events - ring->lost_reported,
                        pass->until_ns);
    if (ring->throttled_ns != 0)
        add_pause(ring, pass, pass->until_ns);
}

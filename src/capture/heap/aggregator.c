/*
 * A slice's *peak* is the moment at which most bytes were live. Copying every cohort at each new
 * high would cost too much. So each high gets a number, and a cohort saves what it held only when
 * it first changes after one.
 */
#include "aggregator.h"

#include "drilltop/model/heap.h"
#include "drilltop/preload/heap_ring.h"

typedef enum {
    ALLOCATED,
    ALLOCATIONS,
    TEMPORARY,
    PEAK,
    RETAINED,
    LIVE,
    LEAKED,
    PROFILE_COUNT
} HeapProfile;

static const Profile PROFILES[PROFILE_COUNT] = {
    [ALLOCATED] = {PROFILE_HEAP_ALLOCATED, .unit = UNIT_BYTES, .title = "Allocated",
                   "bytes asked for"},
    [ALLOCATIONS] = {PROFILE_HEAP_ALLOCATIONS, .unit = UNIT_COUNT, .title = "Allocations",
                     "blocks asked for"},
    [TEMPORARY] = {"heap.temporary", .unit = UNIT_COUNT, .title = "Temporary allocations",
                   "blocks freed before the next was asked for"},
    [PEAK] = {PROFILE_HEAP_PEAK, .unit = UNIT_BYTES, .title = "Peak",
              "bytes live at the window's peak", .total = TOTAL_HELD_AT_PEAK},
    [RETAINED] = {"heap.retained", .unit = UNIT_BYTES, .title = "Live at window's end",
                  "bytes from the window that outlive it", .total = TOTAL_HELD_AT_END},
    [LIVE] = {"heap.live", .unit = UNIT_BYTES, .title = "Still live",
              "bytes from the window that are still live", PROFILE_REVISED_LATER,
              TOTAL_NEVER_RELEASED},
    [LEAKED] = {"heap.leaked", .unit = UNIT_BYTES, .title = "Leaked at exit",
                "bytes not freed at exit", PROFILE_REVISED_LATER},
};

/* For rows that only refer to others. The profiler's serials start at 1. */
static const Task NO_TASK = {0, -1, -1, 0, "[heap]", "[heap]", ""};

struct HeapAggregator {
    PreloadFrames *frames;
    uint32_t profiles[PROFILE_COUNT];
    uint64_t start_ns; /* of the slice: a whole microsecond, as rows keep it */
    Cohort *changed;
    uint64_t last_id;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t peak_number;
    uint64_t lost;
    HeapTotals totals;
};

static void clear_trace(void *trace)
{
    g_rc_box_release(((Trace *)trace)->thread);
}

void trace_unref(void *trace)
{
    g_rc_box_release_full(trace, clear_trace);
}

static void open_slice(HeapAggregator *aggregator, uint64_t start_ns)
{
    aggregator->start_ns = (start_ns + NS_PER_US - 1) / NS_PER_US * NS_PER_US;
    aggregator->peak_bytes = aggregator->live_bytes;
    aggregator->peak_number++;
    aggregator->lost = 0;
}

HeapAggregator *aggregator_new(PreloadFrames *frames, uint64_t start_ns)
{
    HeapAggregator *aggregator = g_new0(HeapAggregator, 1);
    aggregator->frames = frames;
    for (size_t i = 0; i < PROFILE_COUNT; i++) {
        Profile profile = PROFILES[i];
        profile.source = "malloc";
        profile.exact = true;
        profile.traits |= PROFILE_ALLOCATIONS;
        profile_add_heap_labels(&profile);
        aggregator->profiles[i] = sink_add_profile(frames->sink, &profile);
    }
    open_slice(aggregator, start_ns);
    return aggregator;
}

void aggregator_free(HeapAggregator *aggregator)
{
    g_free(aggregator);
}

static inline void prepare_change(HeapAggregator *aggregator, Cohort *cohort)
{
    if (cohort->peak_number != aggregator->peak_number) {
        cohort->peak_number = aggregator->peak_number;
        cohort->peak_bytes = cohort->live_bytes;
    }
    if (!cohort->changed) {
        cohort->changed = true;
        cohort->next_changed = aggregator->changed;
        aggregator->changed = cohort;
    }
}

Cohort *aggregator_allocate(HeapAggregator *aggregator, Trace *trace, uint64_t size_bytes,
                            uint64_t time_ns)
{
    const uint8_t size_class = (uint8_t)heap_size_class(size_bytes);
    Cohort *cohort = trace->cohorts;
    while (cohort != NULL && cohort->size_class != size_class)
        cohort = cohort->sibling;
    if (cohort == NULL) {
        cohort = g_new(Cohort, 1);
        /* Times on a coarse grid take a byte each in the file. */
        const uint64_t offset_ns = range_length_ns((TimeRange){aggregator->start_ns, time_ns});
        *cohort = (Cohort){g_rc_box_acquire(trace), trace->cohorts,
                           .first_ns = aggregator->start_ns + offset_ns - offset_ns % NS_PER_MS,
                           .size_class = size_class, .fresh = true};
        trace->cohorts = cohort;
    }
    prepare_change(aggregator, cohort);
    cohort->last_ns = time_ns;
    cohort->allocated_bytes += size_bytes;
    cohort->allocations++;
    cohort->block_count++;
    cohort->live_bytes += size_bytes;
    aggregator->live_bytes += size_bytes;
    if (aggregator->live_bytes > aggregator->peak_bytes) {
        aggregator->peak_bytes = aggregator->live_bytes;
        aggregator->peak_number++;
    }
    return cohort;
}

void aggregator_release(HeapAggregator *aggregator, Cohort *cohort, uint64_t size_bytes,
                        Release how)
{
    prepare_change(aggregator, cohort);
    cohort->temporaries += how == RELEASE_TEMPORARY;
    cohort->leaked_bytes += how == RELEASE_LEAKED ? size_bytes : 0;
    cohort->left_bytes += how == RELEASE_LEAKED || how == RELEASE_STILL_LIVE ? size_bytes : 0;
    cohort->block_count--;
    cohort->live_bytes -= size_bytes;
    aggregator->live_bytes -= size_bytes;
}

void aggregator_add_lost(HeapAggregator *aggregator, uint64_t count)
{
    aggregator->lost += count;
}

uint64_t aggregator_slice_start_ns(const HeapAggregator *aggregator)
{
    return aggregator->start_ns;
}

static uint64_t cohort_id(HeapAggregator *aggregator, Cohort *cohort)
{
    if (cohort->id == 0)
        cohort->id = ++aggregator->last_id;
    return cohort->id;
}

static void put_sample(const HeapAggregator *aggregator, HeapProfile profile, Sample sample,
                       const SampleLabel labels[static 2])
{
    sample.cpu = SAMPLE_NO_CPU;
    sample.labels = labels;
    sample.label_count = 2;
    sink_add_sample(aggregator->frames->sink, aggregator->profiles[profile], &sample);
}

static void put_stack(HeapAggregator *aggregator, HeapProfile profile, Cohort *cohort,
                      Sample sample)
{
    const Trace *trace = cohort->trace;

    sample.task = &trace->thread->task;
    sample.stack = frames_locate(aggregator->frames, trace->frames, trace->depth,
                                 (trace->flags & TRACE_TRUNCATED) != 0);
    put_sample(aggregator, profile, sample,
               (SampleLabel[]){
                   {SIZE_LABEL, .number = UINT64_C(1) << cohort->size_class},
                   {COHORT_LABEL, .number = profile == LIVE ? cohort_id(aggregator, cohort) : 0}});
}

/* Writes a sample at the time when the cohort was allocated, however long ago. */
static void put_allocated(HeapAggregator *aggregator, HeapProfile profile, Cohort *cohort,
                          uint64_t weight)
{
    if (weight == 0)
        return;
    const uint64_t span_ns = range_length_ns((TimeRange){cohort->first_ns, cohort->last_ns});
    put_stack(aggregator, profile, cohort,
              (Sample){cohort->first_ns, weight,
                       .span_ns = MIN(span_ns - span_ns % NS_PER_MS, HEAP_MAX_SPAN_NS)});
}

static void put_release(const HeapAggregator *aggregator, HeapProfile profile, const Cohort *cohort,
                        HeapEntry entry, Sample sample)
{
    sample.task = &NO_TASK;
    if (sample.weight > 0)
        put_sample(aggregator, profile, sample,
                   (SampleLabel[]){{ENTRY_LABEL, .string = ENTRY_NAMES[entry]},
                                   {COHORT_LABEL, .number = cohort->id}});
}

static void put_cohort(HeapAggregator *aggregator, Cohort *cohort, uint64_t last_ns)
{
    /* A few events from after the slice's end can be read before the poll that closes it. */
    if (cohort->fresh) {
        cohort->first_ns = MIN(cohort->first_ns, last_ns);
        cohort->last_ns = MIN(cohort->last_ns, last_ns);
    }
    const uint64_t kept_bytes = cohort->live_bytes + cohort->left_bytes;
    const uint64_t peak_bytes =
        cohort->peak_number == aggregator->peak_number ? cohort->peak_bytes : cohort->live_bytes;
    if (cohort->fresh) {
        put_allocated(aggregator, ALLOCATED, cohort, cohort->allocated_bytes);
        put_allocated(aggregator, ALLOCATIONS, cohort, cohort->allocations);
        put_allocated(aggregator, LIVE, cohort, kept_bytes);
        if (peak_bytes > 0)
            put_stack(aggregator, PEAK, cohort, (Sample){aggregator->start_ns, peak_bytes});
        aggregator->totals.allocated_bytes += cohort->allocated_bytes;
        aggregator->totals.allocations += cohort->allocations;
    } else {
        put_release(aggregator, LIVE, cohort, ENTRY_RELEASE,
                    (Sample){last_ns, cohort->written_bytes - kept_bytes});
        put_release(aggregator, PEAK, cohort, ENTRY_RELEASE,
                    (Sample){aggregator->start_ns, cohort->written_bytes - peak_bytes});
    }
    put_allocated(aggregator, TEMPORARY, cohort, cohort->temporaries);
    put_allocated(aggregator, LEAKED, cohort, cohort->leaked_bytes);
    put_release(aggregator, LIVE, cohort, ENTRY_EXIT, (Sample){last_ns, cohort->left_bytes});
}

static void reset_cohort(Cohort *cohort)
{
    cohort->trace->cohorts = NULL;
    cohort->written_bytes = cohort->live_bytes;
    cohort->temporaries = cohort->left_bytes = cohort->leaked_bytes = 0;
    cohort->changed = cohort->fresh = false;
    if (cohort->block_count > 0)
        return;
    trace_unref(cohort->trace);
    g_free(cohort);
}

void aggregator_close_slice(HeapAggregator *aggregator, uint64_t end_ns)
{
    end_ns = MAX(end_ns, aggregator->start_ns + NS_PER_US);
    /* Oldest first, so that times and ids rise in the file. */
    Cohort *oldest = NULL;
    for (Cohort *cohort; (cohort = aggregator->changed) != NULL; oldest = cohort) {
        aggregator->changed = cohort->next_changed;
        cohort->next_changed = oldest;
    }
    for (Cohort *cohort; (cohort = oldest) != NULL; reset_cohort(cohort)) {
        oldest = cohort->next_changed;
        put_cohort(aggregator, cohort, end_ns - 1);
    }
    if (aggregator->peak_bytes > 0)
        put_sample(aggregator, PEAK,
                   (Sample){aggregator->start_ns,
                            .span_ns = MIN(end_ns - aggregator->start_ns, HEAP_MAX_SPAN_NS),
                            .task = &NO_TASK},
                   (SampleLabel[]){{ENTRY_LABEL, .string = ENTRY_NAMES[ENTRY_PEAK]},
                                   {PEAK_LABEL, .number = aggregator->peak_bytes}});
    for (size_t i = 0; i < PROFILE_COUNT && aggregator->lost > 0; i++)
        sink_add_losses(aggregator->frames->sink, aggregator->profiles[i], aggregator->start_ns,
                        (Losses){.lost = aggregator->lost});
    aggregator->totals.highest_bytes =
        MAX(aggregator->totals.highest_bytes, aggregator->peak_bytes);
    aggregator->totals.incomplete |= aggregator->lost > 0;
    open_slice(aggregator, end_ns);
}

HeapTotals aggregator_take_totals(HeapAggregator *aggregator)
{
    const HeapTotals totals = aggregator->totals;
    aggregator->totals = (HeapTotals){0};
    return totals;
}

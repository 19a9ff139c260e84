/*
 * A slice's *peak* is the moment at which most bytes were live. Copying every cohort at each new
 * high would cost too much. So each high gets a number, and a cohort saves what it held only when
 * it first changes after one.
 */
#include "ledger.h"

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
static const Task NOBODY = {0, -1, -1, 0, "[heap]", "[heap]", ""};

struct Ledger {
    Frames *frames;
    uint32_t profiles[PROFILE_COUNT];
    uint64_t start_ns; /* of the slice: a whole microsecond, as rows keep it */
    Cohort *changed;
    uint64_t last_id;
    uint64_t live_bytes;
    uint64_t summit_bytes;
    uint64_t summit;
    uint64_t lost;
    LedgerTotals totals;
};

static void clear_trace(void *trace)
{
    g_rc_box_release(((Trace *)trace)->thread);
}

void trace_unref(void *trace)
{
    g_rc_box_release_full(trace, clear_trace);
}

static void open_slice(Ledger *ledger, uint64_t start_ns)
{
    ledger->start_ns = (start_ns + NS_PER_US - 1) / NS_PER_US * NS_PER_US;
    ledger->summit_bytes = ledger->live_bytes;
    ledger->summit++;
    ledger->lost = 0;
}

Ledger *ledger_new(Frames *frames, uint64_t start_ns)
{
    Ledger *ledger = g_new0(Ledger, 1);
    ledger->frames = frames;
    for (size_t i = 0; i < PROFILE_COUNT; i++) {
        Profile profile = PROFILES[i];
        profile.source = "malloc";
        profile.exact = true;
        profile.traits |= PROFILE_ALLOCATIONS;
        profile_add_heap_labels(&profile);
        ledger->profiles[i] = sink_add_profile(frames->sink, &profile);
    }
    open_slice(ledger, start_ns);
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_free(ledger);
}

static inline void prepare_change(Ledger *ledger, Cohort *cohort)
{
    if (cohort->summit != ledger->summit) {
        cohort->summit = ledger->summit;
        cohort->summit_bytes = cohort->live_bytes;
    }
    if (!cohort->changed) {
        cohort->changed = true;
        cohort->next_changed = ledger->changed;
        ledger->changed = cohort;
    }
}

Cohort *ledger_allocate(Ledger *ledger, Trace *trace, uint64_t size_bytes, uint64_t time_ns)
{
    const uint8_t size_class = (uint8_t)heap_size_class(size_bytes);
    Cohort *cohort = trace->cohorts;
    while (cohort != NULL && cohort->size_class != size_class)
        cohort = cohort->sibling;
    if (cohort == NULL) {
        cohort = g_new(Cohort, 1);
        /* Times on a coarse grid take a byte each in the file. */
        const uint64_t offset_ns = range_length_ns((TimeRange){ledger->start_ns, time_ns});
        *cohort = (Cohort){g_rc_box_acquire(trace), trace->cohorts,
                           .first_ns = ledger->start_ns + offset_ns - offset_ns % NS_PER_MS,
                           .size_class = size_class, .fresh = true};
        trace->cohorts = cohort;
    }
    prepare_change(ledger, cohort);
    cohort->last_ns = time_ns;
    cohort->allocated_bytes += size_bytes;
    cohort->allocations++;
    cohort->block_count++;
    cohort->live_bytes += size_bytes;
    ledger->live_bytes += size_bytes;
    if (ledger->live_bytes > ledger->summit_bytes) {
        ledger->summit_bytes = ledger->live_bytes;
        ledger->summit++;
    }
    return cohort;
}

void ledger_release(Ledger *ledger, Cohort *cohort, uint64_t size_bytes, Release how)
{
    prepare_change(ledger, cohort);
    cohort->temporaries += how == RELEASE_TEMPORARY;
    cohort->leaked_bytes += how == RELEASE_LEAKED ? size_bytes : 0;
    cohort->left_bytes += how == RELEASE_LEAKED || how == RELEASE_STILL_LIVE ? size_bytes : 0;
    cohort->block_count--;
    cohort->live_bytes -= size_bytes;
    ledger->live_bytes -= size_bytes;
}

void ledger_add_lost(Ledger *ledger, uint64_t count)
{
    ledger->lost += count;
}

uint64_t ledger_slice_start_ns(const Ledger *ledger)
{
    return ledger->start_ns;
}

static uint64_t cohort_id(Ledger *ledger, Cohort *cohort)
{
    if (cohort->id == 0)
        cohort->id = ++ledger->last_id;
    return cohort->id;
}

static void put_sample(const Ledger *ledger, HeapProfile profile, Sample sample,
                       const SampleLabel labels[static 2])
{
    sample.cpu = SAMPLE_NO_CPU;
    sample.labels = labels;
    sample.label_count = 2;
    sink_add_sample(ledger->frames->sink, ledger->profiles[profile], &sample);
}

static void put_stack(Ledger *ledger, HeapProfile profile, Cohort *cohort, Sample sample)
{
    const Trace *trace = cohort->trace;
    const FrameStack stack = {trace->frames, trace->depth, (trace->flags & TRACE_TRUNCATED) != 0};
    sample.task = &trace->thread->task;
    sample.stack = frames_locate(ledger->frames, &stack);
    put_sample(
        ledger, profile, sample,
        (SampleLabel[]){{SIZE_LABEL, .number = UINT64_C(1) << cohort->size_class},
                        {COHORT_LABEL, .number = profile == LIVE ? cohort_id(ledger, cohort) : 0}});
}

/* Writes a sample at the time when the cohort was allocated, however long ago. */
static void put_allocated(Ledger *ledger, HeapProfile profile, Cohort *cohort, uint64_t weight)
{
    if (weight == 0)
        return;
    const uint64_t span_ns = range_length_ns((TimeRange){cohort->first_ns, cohort->last_ns});
    put_stack(ledger, profile, cohort,
              (Sample){cohort->first_ns, weight,
                       .span_ns = MIN(span_ns - span_ns % NS_PER_MS, HEAP_MAX_SPAN_NS)});
}

static void put_release(const Ledger *ledger, HeapProfile profile, const Cohort *cohort,
                        HeapEntry entry, Sample sample)
{
    sample.task = &NOBODY;
    if (sample.weight > 0)
        put_sample(ledger, profile, sample,
                   (SampleLabel[]){{ENTRY_LABEL, .string = ENTRY_NAMES[entry]},
                                   {COHORT_LABEL, .number = cohort->id}});
}

static void put_cohort(Ledger *ledger, Cohort *cohort, uint64_t last_ns)
{
    /* A few events from after the slice's end can be read before the poll that closes it. */
    if (cohort->fresh) {
        cohort->first_ns = MIN(cohort->first_ns, last_ns);
        cohort->last_ns = MIN(cohort->last_ns, last_ns);
    }
    const uint64_t kept_bytes = cohort->live_bytes + cohort->left_bytes;
    const uint64_t summit_bytes =
        cohort->summit == ledger->summit ? cohort->summit_bytes : cohort->live_bytes;
    if (cohort->fresh) {
        put_allocated(ledger, ALLOCATED, cohort, cohort->allocated_bytes);
        put_allocated(ledger, ALLOCATIONS, cohort, cohort->allocations);
        put_allocated(ledger, LIVE, cohort, kept_bytes);
        if (summit_bytes > 0)
            put_stack(ledger, PEAK, cohort, (Sample){ledger->start_ns, summit_bytes});
        ledger->totals.allocated_bytes += cohort->allocated_bytes;
        ledger->totals.allocations += cohort->allocations;
    } else {
        put_release(ledger, LIVE, cohort, ENTRY_RELEASE,
                    (Sample){last_ns, cohort->written_bytes - kept_bytes});
        put_release(ledger, PEAK, cohort, ENTRY_RELEASE,
                    (Sample){ledger->start_ns, cohort->written_bytes - summit_bytes});
    }
    put_allocated(ledger, TEMPORARY, cohort, cohort->temporaries);
    put_allocated(ledger, LEAKED, cohort, cohort->leaked_bytes);
    put_release(ledger, LIVE, cohort, ENTRY_EXIT, (Sample){last_ns, cohort->left_bytes});
}

static void settle_cohort(Cohort *cohort)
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

void ledger_close_slice(Ledger *ledger, uint64_t end_ns)
{
    end_ns = MAX(end_ns, ledger->start_ns + NS_PER_US);
    /* Oldest first, so that times and ids rise in the file. */
    Cohort *oldest = NULL;
    for (Cohort *cohort; (cohort = ledger->changed) != NULL; oldest = cohort) {
        ledger->changed = cohort->next_changed;
        cohort->next_changed = oldest;
    }
    for (Cohort *cohort; (cohort = oldest) != NULL; settle_cohort(cohort)) {
        oldest = cohort->next_changed;
        put_cohort(ledger, cohort, end_ns - 1);
    }
    if (ledger->summit_bytes > 0)
        put_sample(ledger, PEAK,
                   (Sample){ledger->start_ns,
                            .span_ns = MIN(end_ns - ledger->start_ns, HEAP_MAX_SPAN_NS),
                            .task = &NOBODY},
                   (SampleLabel[]){{ENTRY_LABEL, .string = ENTRY_NAMES[ENTRY_PEAK]},
                                   {PEAK_LABEL, .number = ledger->summit_bytes}});
    for (size_t i = 0; i < PROFILE_COUNT && ledger->lost > 0; i++)
        sink_add_losses(ledger->frames->sink, ledger->profiles[i], ledger->start_ns,
                        (Losses){.lost = ledger->lost});
    ledger->totals.highest_bytes = MAX(ledger->totals.highest_bytes, ledger->summit_bytes);
    ledger->totals.incomplete |= ledger->lost > 0;
    open_slice(ledger, end_ns);
}

LedgerTotals ledger_take_totals(Ledger *ledger)
{
    const LedgerTotals totals = ledger->totals;
    ledger->totals = (LedgerTotals){0};
    return totals;
}

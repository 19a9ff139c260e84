#include "losses.h"

#include "drilltop/base/idmap.h"

#define MAX_LANES 65536
/* No PMU interrupts more often, so this bounds the estimate for samples that came in a bunch. */
#define SHORTEST_SPACING_NS (10 * NS_PER_US)

/* One event on one CPU; or in one thread, where samples do not say which CPU. */
typedef struct {
    const Source *source;
    uint64_t sampled_ns;
    uint64_t spacing_ns; /* between its last two samples; 0 until known */
    uint64_t throttled_ns;
} Lane;

struct LossBook {
    BatchVisitor on_gap;
    void *user;
    IdMap ids;
    GArray *lanes;
    uint64_t noted_lost;
    uint64_t total_lost;
    const Source *worst; /* the one with the largest total */
    uint64_t worst_lost;
};

LossBook *losses_new(BatchVisitor on_gap, void *user)
{
    LossBook *book = g_new(LossBook, 1);
    *book = (LossBook){on_gap, user, .lanes = g_array_new(false, false, sizeof(Lane))};
    return book;
}

void losses_free(LossBook *book)
{
    idmap_clear(&book->ids);
    g_array_unref(book->lanes);
    g_free(book);
}

/* A pause costs the samples that would have come at the rate before it, and at least one. */
static void end_pause(const LossBook *book, Lane *lane, uint64_t resumed_ns)
{
    if (lane->throttled_ns == 0)
        return;
    Gap gap = {{lane->throttled_ns, MIN(resumed_ns, lane->throttled_ns + GAP_LONGEST_PAUSE_NS)},
               .throttled = 1};
    if (lane->spacing_ns != 0)
        gap.throttled = MAX(range_length_ns(gap.range) / lane->spacing_ns, 1);
    lane->throttled_ns = 0;
    book->on_gap(lane->source, NULL, &gap, book->user);
}

static void close_lanes(LossBook *book, uint64_t time_ns)
{
    for (guint i = 0; i < book->lanes->len; i++)
        end_pause(book, &g_array_index(book->lanes, Lane, i), time_ns);
    g_array_set_size(book->lanes, 0);
    idmap_clear(&book->ids);
}

static Lane *lane_of(LossBook *book, const Source *source, const Record *record)
{
    if (book->lanes->len == MAX_LANES)
        close_lanes(book, record->time_ns);
    const uint32_t place = record->cpu != UINT32_MAX ? record->cpu : (uint32_t)record->tid;
    const uint32_t id = idmap_intern(&book->ids, place, source->profile, book->lanes->len + 1);
    if (id > book->lanes->len)
        g_array_append_vals(book->lanes, &(Lane){.source = source}, 1);
    return &g_array_index(book->lanes, Lane, id - 1);
}

static void add_lost(const LossBook *book, const Source *source, uint64_t time_ns, uint64_t lost)
{
    book->on_gap(source, NULL, &(Gap){{time_ns, time_ns}, .lost = lost}, book->user);
}

void losses_note(LossBook *book, const Source *source, const Record *record)
{
    if (record->type == PERF_RECORD_SAMPLE) {
        Lane *lane = lane_of(book, source, record);
        if (lane->sampled_ns != 0 && record->time_ns >= lane->sampled_ns)
            lane->spacing_ns = MAX(record->time_ns - lane->sampled_ns, SHORTEST_SPACING_NS);
        lane->sampled_ns = record->time_ns;
    } else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
        Lane *lane = lane_of(book, source, record);
        end_pause(book, lane, record->time_ns);
        lane->sampled_ns = 0;
        if (record->type == PERF_RECORD_THROTTLE)
            lane->throttled_ns = record->time_ns;
    } else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
        book->noted_lost += record->type == PERF_RECORD_LOST ? record->lost : 0;
        add_lost(book, source, record->time_ns, record->lost);
    }
}

void losses_note_total(LossBook *book, const Source *source, uint64_t lost)
{
    book->total_lost += lost;
    if (lost > book->worst_lost) {
        book->worst = source;
        book->worst_lost = lost;
    }
}

/* The kernel reports a loss with its next write, so a ring that ends full never reports it. */
void losses_finish(LossBook *book, uint64_t end_ns)
{
    close_lanes(book, end_ns);
    if (book->total_lost > book->noted_lost)
        add_lost(book, book->worst, end_ns - 1, book->total_lost - book->noted_lost);
}

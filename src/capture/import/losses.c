#include "losses.h"

#include "drilltop/base/idmap.h"

#define MAX_STREAMS 65536
/* No PMU interrupts more often, so this bounds the estimate for samples that came in a bunch. */
#define SHORTEST_SPACING_NS (10 * NS_PER_US)

/* One event on one CPU; or in one thread, where samples do not say which CPU. */
typedef struct {
    const RecordSource *source;
    uint64_t sampled_ns;
    uint64_t spacing_ns; /* between its last two samples; 0 until known */
    uint64_t throttled_ns;
} EventStream;

struct LossTracker {
    BatchVisitor on_gap;
    void *user;
    IdMap ids;
    GArray *streams;
    uint64_t noted_lost;
    uint64_t total_lost;
    const RecordSource *worst; /* the one with the largest total */
    uint64_t worst_lost;
};

LossTracker *losses_new(BatchVisitor on_gap, void *user)
{
    LossTracker *tracker = g_new(LossTracker, 1);
    *tracker =
        (LossTracker){on_gap, user, .streams = g_array_new(false, false, sizeof(EventStream))};
    return tracker;
}

void losses_free(LossTracker *tracker)
{
    idmap_clear(&tracker->ids);
    g_array_unref(tracker->streams);
    g_free(tracker);
}

/* A pause costs the samples that would have come at the rate before it, and at least one. */
static void end_pause(const LossTracker *tracker, EventStream *stream, uint64_t resumed_ns)
{
    if (stream->throttled_ns == 0)
        return;
    Gap gap = {{stream->throttled_ns, MIN(resumed_ns, stream->throttled_ns + GAP_LONGEST_PAUSE_NS)},
               .throttled = 1};
    if (stream->spacing_ns != 0)
        gap.throttled = MAX(range_length_ns(gap.range) / stream->spacing_ns, 1);
    stream->throttled_ns = 0;
    tracker->on_gap(stream->source, NULL, &gap, tracker->user);
}

static void close_streams(LossTracker *tracker, uint64_t time_ns)
{
    for (guint i = 0; i < tracker->streams->len; i++)
        end_pause(tracker, &g_array_index(tracker->streams, EventStream, i), time_ns);
    g_array_set_size(tracker->streams, 0);
    idmap_clear(&tracker->ids);
}

static EventStream *stream_of(LossTracker *tracker, const RecordSource *source,
                              const Record *record)
{
    if (tracker->streams->len == MAX_STREAMS)
        close_streams(tracker, record->time_ns);
    const uint32_t place = record->cpu != UINT32_MAX ? record->cpu : (uint32_t)record->tid;
    const uint32_t id =
        idmap_intern(&tracker->ids, place, source->profile, tracker->streams->len + 1);
    if (id > tracker->streams->len)
        g_array_append_vals(tracker->streams, &(EventStream){.source = source}, 1);
    return &g_array_index(tracker->streams, EventStream, id - 1);
}

static void add_lost(const LossTracker *tracker, const RecordSource *source, uint64_t time_ns,
                     uint64_t lost)
{
    tracker->on_gap(source, NULL, &(Gap){{time_ns, time_ns}, .lost = lost}, tracker->user);
}

void losses_note(LossTracker *tracker, const RecordSource *source, const Record *record)
{
    if (record->type == PERF_RECORD_SAMPLE) {
        EventStream *stream = stream_of(tracker, source, record);
        if (stream->sampled_ns != 0 && record->time_ns >= stream->sampled_ns)
            stream->spacing_ns = MAX(record->time_ns - stream->sampled_ns, SHORTEST_SPACING_NS);
        stream->sampled_ns = record->time_ns;
    } else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
        EventStream *stream = stream_of(tracker, source, record);
        end_pause(tracker, stream, record->time_ns);
        stream->sampled_ns = 0;
        if (record->type == PERF_RECORD_THROTTLE)
            stream->throttled_ns = record->time_ns;
    } else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
        tracker->noted_lost += record->type == PERF_RECORD_LOST ? record->lost : 0;
        add_lost(tracker, source, record->time_ns, record->lost);
    }
}

void losses_note_total(LossTracker *tracker, const RecordSource *source, uint64_t lost)
{
    tracker->total_lost += lost;
    if (lost > tracker->worst_lost) {
        tracker->worst = source;
        tracker->worst_lost = lost;
    }
}

/* The kernel reports a loss with its next write, so a ring that ends full never reports it. */
void losses_finish(LossTracker *tracker, uint64_t end_ns)
{
    close_streams(tracker, end_ns);
    if (tracker->total_lost > tracker->noted_lost)
        add_lost(tracker, tracker->worst, end_ns - 1, tracker->total_lost - tracker->noted_lost);
}

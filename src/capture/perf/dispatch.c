#include "dispatch.h"

void dispatch_subscribe(Dispatch *dispatch, const Subscriber *subscriber)
{
    g_assert(dispatch->count < DISPATCH_MAX_SUBSCRIBERS);
    dispatch->subscribers[dispatch->count++] = *subscriber;
}

static RecordKind kind_of_source(const RecordSource *source)
{
    switch (source->profile) {
    case SOURCE_SIDE_BAND:
        return RECORDS_SIDE_BAND;
    case SOURCE_DATA_MAPPINGS:
        return RECORDS_DATA_MAPPINGS;
    case SOURCE_SWITCHES:
        return RECORDS_SWITCHES;
    case SOURCE_SWITCH_STACKS:
        return RECORDS_SWITCH_STACKS;
    default:
        return RECORDS_SAMPLES;
    }
}

void dispatch_record(const Dispatch *dispatch, const RecordSource *source, const Record *record)
{
    RecordKind kind = kind_of_source(source);
    /* In perf's own files, the event that is sampled carries the side band too. */
    if (kind == RECORDS_SAMPLES && record->type != PERF_RECORD_SAMPLE)
        kind = RECORDS_SIDE_BAND;
    const Subscriber *end = dispatch->subscribers + dispatch->count;
    for (const Subscriber *each = dispatch->subscribers; each < end; each++)
        if (each->before_record != NULL)
            each->before_record(record->time_ns, each->user);
    for (const Subscriber *each = dispatch->subscribers; each < end; each++)
        if (each->kinds & kind)
            each->on_record(source, record, each->user);
}

void dispatch_gap(const Dispatch *dispatch, const RecordSource *source, const Gap *gap)
{
    const Subscriber *end = dispatch->subscribers + dispatch->count;
    for (const Subscriber *each = dispatch->subscribers; each < end; each++)
        if (each->kinds & kind_of_source(source))
            each->on_gap(source, gap, each->user);
}

void dispatch_advance(const Dispatch *dispatch, uint64_t time_ns)
{
    for (uint32_t i = dispatch->count; i-- > 0;)
        dispatch->subscribers[i].on_advance(time_ns, dispatch->subscribers[i].user);
}

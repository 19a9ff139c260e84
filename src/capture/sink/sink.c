#include "drilltop/capture/sink.h"

#include "namer.h"

struct Sink {
    Writer *writer;
    Namer *namer;
    uint32_t collector; /* the id under which the writer tracks its progress */
    FramePosition position;
    GQueue requests; /* of NameRequest, not yet given to the namer */
    AddressCounts *counts;
};

Sink *sink_new(Writer *writer, Namer *namer, FramePosition position)
{
    Sink *sink = g_new(Sink, 1);
    *sink = (Sink){writer, namer, writer_add_collector(writer), position,
                   .counts = namer != NULL ? address_counts_new() : NULL};
    return sink;
}

void sink_free(Sink *sink)
{
    if (sink->namer != NULL) {
        namer_submit(sink->namer, &sink->requests);
        namer_submit_counts(sink->namer, sink->counts);
    }
    g_free(sink);
}

uint32_t sink_add_profile(Sink *sink, const Profile *profile)
{
    return writer_add_profile(sink->writer, profile);
}

static void add_request(Sink *sink, NameRequest fields)
{
    NameRequest *request = g_memdup2(&fields, sizeof fields);
    request->link.data = request;
    g_queue_push_tail_link(&sink->requests, &request->link);
}

static void name_frame(FrameRef frame, const Stack *stack, uint32_t index, void *user)
{
    Sink *sink = user;
    const Location *location = &stack->locations[index];
    if (stack->namings != NULL)
        writer_name_frame(sink->writer, frame, &stack->namings[index]);
    else if (sink->namer != NULL && location->module->image != NULL)
        add_request(sink, (NameRequest){.image = image_ref(location->module->image),
                                        location->address,
                                        frame,
                                        sink->position});
}

void sink_add_sample(Sink *sink, uint32_t profile, const Sample *sample)
{
    writer_add_sample(sink->writer, profile, sample, name_frame, sink);
    if (sink->namer != NULL && sample->stack.namings == NULL)
        address_counts_add(sink->counts, profile, &sample->stack);
}

void sink_add_losses(Sink *sink, uint32_t profile, uint64_t time_ns, Losses losses)
{
    writer_add_losses(sink->writer, profile, time_ns, losses);
}

void sink_add_kernel_symbol(Sink *sink, uint64_t start, uint32_t size_bytes, const char *name)
{
    add_request(sink, (NameRequest){
                          .address = start, .symbol_bytes = size_bytes, .symbol = g_strdup(name)});
    /* At once, since another sink may be the first to have a frame in that code. */
    namer_submit(sink->namer, &sink->requests);
}

void sink_add_notice(Sink *sink, bool warning, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    writer_add_notice(sink->writer, &(Notice){text, warning});
}

void sink_advance(Sink *sink, uint64_t complete_ns)
{
    if (sink->namer == NULL) {
        writer_report_named(sink->writer, complete_ns);
    } else {
        if (address_counts_due(sink->counts, clock_now_ns())) {
            namer_submit_counts(sink->namer, sink->counts);
            sink->counts = address_counts_new();
        }
        namer_submit(sink->namer, &sink->requests);
    }
    /* Only now: the namer takes this to mean that it has been given all frames up to that time. */
    writer_report_progress(sink->writer, sink->collector, complete_ns);
}

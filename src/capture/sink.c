#include "drilltop/capture/sink.h"

#include "names/namer.h"

struct Sink {
    Writer *writer;
    NameFeed *names; /* NULL without a namer */
};

Sink *sink_new(Writer *writer, Namer *namer, FramePosition position)
{
    Sink *sink = g_new(Sink, 1);
    *sink = (Sink){writer, namer != NULL ? name_feed_new(namer, position) : NULL};
    return sink;
}

void sink_free(Sink *sink)
{
    g_clear_pointer(&sink->names, name_feed_free);
    g_free(sink);
}

uint32_t sink_add_profile(Sink *sink, const Profile *profile)
{
    return writer_add_profile(sink->writer, profile);
}

static void name_frame(FrameRef frame, const Stack *stack, uint32_t index, void *user)
{
    const Sink *sink = user;
    const Location *location = &stack->locations[index];
    if (stack->namings != NULL)
        writer_name_frame(sink->writer, frame, &stack->namings[index]);
    else if (sink->names != NULL && location->module->image != NULL)
        name_feed_add_frame(sink->names, frame, location->module->image, location->address);
}

void sink_add_sample(Sink *sink, uint32_t profile, const Sample *sample)
{
    writer_add_sample(sink->writer, profile, sample, name_frame, sink);
    if (sink->names != NULL && sample->stack.namings == NULL)
        name_feed_count_stack(sink->names, profile, &sample->stack);
}

void sink_add_losses(Sink *sink, uint32_t profile, uint64_t time_ns, Losses losses)
{
    writer_add_losses(sink->writer, profile, time_ns, losses);
}

void sink_add_kernel_symbol(Sink *sink, uint64_t start, uint32_t size_bytes, const char *name)
{
    name_feed_add_kernel_symbol(sink->names, start, size_bytes, name);
}

void sink_flush(Sink *sink)
{
    if (sink->names != NULL)
        name_feed_submit(sink->names);
}

void sink_flush_waiting(Sink *sink)
{
    sink_flush(sink);
    if (sink->names != NULL)
        name_feed_keep_up(sink->names);
}

/*
 * The only way for a collector's samples, losses, notices and progress to reach the writer. Each
 * collector has a sink of its own, which one thread at a time uses.
 *
 * A collector adds its profile's description once, then samples in batches, and calls
 * sink_advance() after each batch. The sink sees to it that every new frame gets a name: the one
 * that the stack brings, or else the one that the namer's thread finds in the frame's binary. It
 * also counts the sampled addresses, so that the machine code of hot functions is recorded.
 *
 * The *watermark* is the time up to which a recording is complete. It never passes the progress of
 * any sink, so a collector must keep advancing even while it has no samples.
 */
#pragma once

#include "drilltop/store/writer.h"

typedef struct Sink Sink;
typedef struct Namer Namer;

typedef enum {
    FRAMES_ANYWHERE,
    FRAMES_AT_ENTRY, /* each is a function's entry, so code that is inlined there is not named */
} FramePosition;

/* Both must outlive it. `namer` is NULL in a run where every stack brings its own names. */
Sink *sink_new(Writer *writer, Namer *namer, FramePosition position);
/* Gives the namer the remaining frames first. */
void sink_free(Sink *sink);

/* Returns the profile's id. */
uint32_t sink_add_profile(Sink *sink, const Profile *profile);
/* Samples should come nearly in time order. The sink keeps no pointer into one. */
void sink_add_sample(Sink *sink, uint32_t profile, const Sample *sample);
void sink_add_losses(Sink *sink, uint32_t profile, uint64_t time_ns, Losses losses);
/* For code that the kernel has just loaded, such as an eBPF program. It needs a namer. */
void sink_add_kernel_symbol(Sink *sink, uint64_t start, uint32_t size_bytes, const char *name);
/* A message for the user. A text that was added before is ignored. */
G_GNUC_PRINTF(3, 4) void sink_add_notice(Sink *sink, bool warning, const char *format, ...);
#define sink_warn(sink, ...) sink_add_notice(sink, true, __VA_ARGS__)
#define sink_inform(sink, ...) sink_add_notice(sink, false, __VA_ARGS__)

/*
 * Ends a batch: gives its new frames to the namer, and then reports that all samples from before
 * `complete_ns` have been added.
 */
void sink_advance(Sink *sink, uint64_t complete_ns);

/*
 * The only way for a sample to reach the writer. Each collector's thread has a sink of its own.
 *
 * A collector adds its profile's description once, and then its samples. The sink has the writer
 * intern each sample, and sees to it that every new frame gets a name: the one that the stack
 * brings, or else the one that the naming thread finds in the frame's binary. It also counts the
 * sample towards keeping the machine code of hot functions.
 */
#pragma once

#include "drilltop/store/writer.h"

typedef struct Sink Sink;
typedef struct Namer Namer;

typedef enum {
    FRAMES_ANYWHERE,
    FRAMES_AT_ENTRY, /* each frame is a function's entry, and is named without what is inlined there
                      */
} FramePosition;

/* The writer and the namer must outlive it. `namer` may be NULL if every stack brings its names. */
Sink *sink_new(Writer *writer, Namer *namer, FramePosition position);
/* Flushes first. */
void sink_free(Sink *sink);

/* Returns the id that samples name. */
uint32_t sink_add_profile(Sink *sink, const Profile *profile);
/* Samples should come nearly in time order. The sink keeps no pointer into one. */
void sink_add_sample(Sink *sink, uint32_t profile, const Sample *sample);
void sink_add_losses(Sink *sink, uint32_t profile, uint64_t time_ns, Losses losses);
/* For code that the kernel has just loaded, such as an eBPF program. */
void sink_add_kernel_symbol(Sink *sink, uint64_t start, uint32_t size_bytes, const char *name);

/* Hands the new frames to the naming thread, with one wake-up. Call it after each batch. */
void sink_flush(Sink *sink);
/* The same for a collector that can wait. It returns once no frame is in danger of being dropped.
 */
void sink_flush_waiting(Sink *sink);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sink, sink_free)

/*
 * The writer is the one way into a recording. It gives ids to stacks and tasks, gathers readings
 * and samples into chunks, and hands those to a *sink*: a channel to a store, a recorder, or both.
 *
 * Any thread may call it, and no call waits for I/O. It keeps no pointer that it is given.
 */
#pragma once

#include "drilltop/model/code.h"
#include "drilltop/model/metric.h"
#include "drilltop/model/run.h"
#include "drilltop/model/sample.h"
#include "drilltop/model/usage.h"
#include "drilltop/store/chunk.h"

#define WRITER_MAX_PROFILES 64

typedef struct Writer Writer;

/* An address as one segment's dictionary knows it. */
typedef struct {
    uint32_t segment;
    uint32_t frame;
} FrameRef;

/*
 * Tells that stack->locations[index] is new to the segment and wants a writer_name_frame(). The
 * stack is the sample's or a label's. It runs after the writer's lock is released, so it may call
 * the writer.
 */
typedef void (*NewFrameFunc)(FrameRef frame, const Stack *stack, uint32_t index, void *user);

/* A segment ends when it would take about `segment_bytes` of memory, or after ten minutes. */
Writer *writer_new(const Run *run, uint64_t segment_bytes, ChunkSink sink, void *user);
/* Flushes, and marks the recording complete at `end_ns`. */
void writer_finish(Writer *writer, uint64_t end_ns);
void writer_free(Writer *writer);

/* Returns the id that samples name. At most WRITER_MAX_PROFILES. */
uint32_t writer_add_profile(Writer *writer, const Profile *profile);
/* A text that was added before is ignored. */
void writer_add_notice(Writer *writer, const Notice *notice);
/* The notice at `index`, in the order added, valid while the writer lives; false past the last. */
bool writer_notice(Writer *writer, uint32_t index, Notice *notice);
/* Notes the wall time at `time_ns`. Only a step of 50 ms or more is kept, so call it freely. */
void writer_set_clock(Writer *writer, uint64_t time_ns, int64_t wall_ns);

/* Intervals come in order and do not overlap. A metric that is left out has a gap. */
void writer_add_readings(Writer *writer, TimeRange interval, const Reading *readings, size_t count);

/* Samples should come nearly in time order; it keeps the file small. Times keep microseconds. */
void writer_add_sample(Writer *writer, uint32_t profile, const Sample *sample,
                       NewFrameFunc on_new_frame, void *user);
void writer_add_losses(Writer *writer, uint32_t profile, uint64_t time_ns, Losses losses);
/* May come any time later, and again: the last naming of a frame wins. */
void writer_name_frame(Writer *writer, FrameRef frame, const Naming *naming);
/* Goes to the sink at once. Returns its size in a file, or 0 where the sink dropped it. */
size_t writer_add_code(Writer *writer, const Code *code);

/* Add a process's usage in time order, and all usage that ends before a keyframe before it. */
void writer_add_usage(Writer *writer, const Usage *usage, const Task *task);
/* The segment that is being written. */
uint32_t writer_segment(Writer *writer);

/*
 * Ends the segment at the next flush, for a file that must make sense without those before it. It
 * takes no lock, so a sink may call it.
 */
void writer_start_afresh(Writer *writer);
/* How often that has happened. What is written only once has to be written again when it rises. */
uint32_t writer_fresh_starts(Writer *writer);

/*
 * Each collector reports how far it is complete, and the namer how far it has named their frames.
 * A flush writes the earliest of those times into the stream, as its watermark.
 */
uint32_t writer_add_collector(Writer *writer);
/* It has added all that it has from before `time_ns`, and given the namer the new frames. */
void writer_report_progress(Writer *writer, uint32_t collector, uint64_t time_ns);
/* The earliest time that any collector last reported; 0 where there are none. */
uint64_t writer_collected_ns(Writer *writer);
void writer_report_named(Writer *writer, uint64_t time_ns);

/* Hands all that was added so far to the sink. */
void writer_flush(Writer *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

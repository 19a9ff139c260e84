/*
 * The thread that names new frames: quickly from symbol tables, then with lines and inlined
 * functions when it has nothing else to do. Last, it keeps the code of hot functions. A run has
 * one, so that a file is read once. Other threads feed it, and never wait for it.
 */
#pragma once

#include "drilltop/capture/sink.h"
#include "drilltop/symbol/symbolizer.h"

/* Takes over the symbolizer. The writer must outlive it. */
Namer *namer_start(Symbolizer *symbolizer, Writer *writer);
/*
 * Once its feeds are freed: names all that it was given, goes on refining for at most `refine_ns`,
 * and frees it.
 */
void namer_stop(Namer *namer, uint64_t refine_ns);
/* For those of its calls that any thread may make. */
Symbolizer *namer_symbolizer(const Namer *namer);

/* A sink's way to the namer. */
typedef struct NameFeed NameFeed;

NameFeed *name_feed_new(Namer *namer, FramePosition kind);
/* Submits what is left. */
void name_feed_free(NameFeed *feed);

/* These only collect; name_feed_submit passes it all on, with one wake-up. */
void name_feed_add_frame(NameFeed *feed, FrameRef frame, Image *image, uint64_t address);
/* Counts a sample towards keeping its functions' code. */
void name_feed_count_stack(NameFeed *feed, uint32_t profile, const Stack *stack);
void name_feed_add_kernel_symbol(NameFeed *feed, uint64_t start, uint32_t size_bytes,
                                 const char *name);
void name_feed_submit(NameFeed *feed);
/* For a feeder that can wait: returns once so little is waiting that nothing will be dropped. */
void name_feed_keep_up(NameFeed *feed);

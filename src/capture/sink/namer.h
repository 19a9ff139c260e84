/*
 * The thread that gives names to the frames that sinks send it. Reading symbols can take seconds,
 * so no live collector waits for it. A run has one namer, so that each binary is read once.
 *
 * A frame is first named quickly, from symbol tables. When nothing else waits, it is *refined* with
 * source lines and inlined functions. A frame whose JIT map or debug file has yet to appear is
 * *retried* in later *rounds*, a second apart. Any time that is left goes to recording hot code.
 */
#pragma once

#include "drilltop/capture/sink.h"
#include "hot_code.h"

/* A frame to name; or, with no image, a kernel symbol to add. */
typedef struct {
    GList link; /* its data points to the request */
    Image *image;
    uint64_t address;
    FrameRef frame;
    FramePosition position;
    /* The namer's own, and zero at first. */
    Detail detail;
    NameState state;   /* as last written */
    uint64_t named_ns; /* while it waits for source lines, the watermark stays here */
    uint32_t age_rounds;
    bool last_try;
    /* Of a kernel symbol. */
    uint32_t symbol_bytes;
    char *symbol;
} NameRequest;

/* Takes over the symbolizer. The writer must outlive it. */
Namer *namer_start(Symbolizer *symbolizer, Writer *writer);
/*
 * Call once its sinks are freed. It names every frame that it was given, goes on refining for at
 * most `refine_ns`, and frees the namer.
 */
void namer_stop(Namer *namer, uint64_t refine_ns);
/* Only for the symbolizer's functions that are safe on any thread. */
Symbolizer *namer_symbolizer(const Namer *namer);

/* Takes over the queue's requests, with one wake-up. If too many wait, the oldest are dropped. */
void namer_submit(Namer *namer, GQueue *requests);
/* Takes over the counts. */
void namer_submit_counts(Namer *namer, AddressCounts *counts);
/* For import, which can wait: returns once so few requests wait that none will be dropped. */
void namer_wait_for_room(Namer *namer);

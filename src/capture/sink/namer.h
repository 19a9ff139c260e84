/*
 * The thread that names new frames: quickly from symbol tables, then with lines and inlined
 * functions when it has nothing else to do. Last, it keeps the code of hot functions. A run has
 * one, so that a file is read once. Other threads feed it, and never wait for it.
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
 * Once its feeds are freed: names all that it was given, goes on refining for at most `refine_ns`,
 * and frees it.
 */
void namer_stop(Namer *namer, uint64_t refine_ns);
/* For those of its calls that any thread may make. */
Symbolizer *namer_symbolizer(const Namer *namer);

/* Takes over the queue's requests, with one wake-up. If too many wait, the oldest are dropped. */
void namer_submit(Namer *namer, GQueue *requests);
/* Takes over the counts. */
void namer_submit_counts(Namer *namer, AddressCounts *counts);
/* For import, which can wait: returns once so few requests wait that none will be dropped. */
void namer_wait_for_room(Namer *namer);

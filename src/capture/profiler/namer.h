/*
 * The thread that names new frames: quickly from symbol tables, then with lines and inlined
 * functions when it has nothing else to do. Last, it keeps the code of hot functions. One other
 * thread feeds it, and never waits for it.
 */
#pragma once

#include "drilltop/store/writer.h"
#include "drilltop/symbol/symbolizer.h"

#define NAMER_LIVE_REFINE_NS (2 * NS_PER_S)

typedef struct Namer Namer;

/* The symbolizer and the writer must outlive it. */
Namer *namer_start(Symbolizer *symbolizer, Writer *writer);
/* Names all that it was given, goes on refining for at most `refine_ns`, and frees it. */
void namer_stop(Namer *namer, uint64_t refine_ns);

/* Before the first frame. */
void namer_leave_out_inlined(Namer *namer);

/* These only collect; namer_submit passes it all on, with one wake-up. */
void namer_add_frame(Namer *namer, FrameRef frame, Image *image, uint64_t address);
/* Counts a sample towards keeping its functions' code. */
void namer_count_stack(Namer *namer, uint32_t profile, const Stack *stack, Image *const *images);
void namer_add_kernel_symbol(Namer *namer, uint64_t start, uint32_t size_bytes, const char *name);
void namer_submit(Namer *namer);
/* For a feeder that can wait: returns once so little is waiting that nothing will be dropped. */
void namer_keep_up(Namer *namer);

/*
 * The thread that empties the kernel's rings into batches. It waits for nothing but the rings: when
 * too much is queued, it counts samples as lost instead of copying them.
 */
#pragma once

#include "drilltop/sampler/sampler.h"

typedef struct Drainer Drainer;

/* The batch has all records from before `until_ns`. */
typedef void (*BatchHandler)(Batch *batch, uint64_t until_ns, void *user);

/* Batches come oftener when `live`, since somebody waits to see them. */
Drainer *drainer_start(Sampler *sampler, bool live);

/* Handles the batches on the calling thread, and returns after the last. */
void drainer_consume(Drainer *drainer, BatchHandler handle, void *user);

/* Drains once more, and ends the thread. */
void drainer_stop(Drainer *drainer);
/* After drainer_consume has returned. */
void drainer_free(Drainer *drainer);

/*
 * The wait tracker: the collector of the profiles `blocked` (asleep) and `queued` (waiting for a
 * CPU).
 *
 * It *traces* every context switch while that is allowed and cheap. Otherwise it *polls*: a thread
 * takes *snapshots* of the other threads from /proc. Both feed an *account* for each thread, which
 * charges the thread's time to *sites*, the stacks in which it waits. A periodic *sweep* over the
 * accounts writes the waits that are due. It runs on the pipeline's thread.
 */
#pragma once

#include "../perf/pipeline.h"
#include "drilltop/sampler/sampler.h"

typedef struct Waits Waits;

/*
 * Adds both profiles to the writer, and subscribes to `dispatch`, as the pipeline must have done
 * already. The sampler, the pipeline and the writer must outlive it.
 */
Waits *waits_start(const ProfilerOptions *options, Sampler *sampler, Pipeline *pipeline,
                   Dispatch *dispatch, Writer *writer);
/* Writes the waits that are still going on at `end_ns`, and frees it. */
void waits_stop(Waits *waits, uint64_t end_ns);

/*
 * The profiles `blocked` and `queued`. It traces every switch while that is allowed and cheap, and
 * polls threads otherwise; docs/internals/methods.md has the method. The pipeline's thread uses it.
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

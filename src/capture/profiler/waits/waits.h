/*
 * The profiles `blocked` and `queued`. It traces every switch while that is allowed and cheap, and
 * polls threads otherwise; docs/profiles.md has the method. The pipeline's thread uses it.
 */
#pragma once

#include "../pipeline.h"
#include "drilltop/sampler/sampler.h"

typedef struct Waits Waits;

/* Adds both profiles to the writer. The sampler, the pipeline and the writer must outlive it. */
Waits *waits_start(const ProfilerOptions *options, Sampler *sampler, Pipeline *pipeline,
                   Writer *writer);
/* Writes the waits that are still going on at `end_ns`, and frees it. */
void waits_stop(Waits *waits, uint64_t end_ns);

/* Takes the place of pipeline_add_record and pipeline_add_gap, to which it passes what is theirs.
 */
void waits_add_record(Waits *waits, const Source *source, const Record *record);
void waits_add_gap(Waits *waits, const Source *source, const Gap *gap);

/* Call after each batch, with the time that the records have reached. */
void waits_advance(Waits *waits, uint64_t time_ns);

/*
 * Records in, samples out: it follows tasks and address spaces, unwinds, and feeds a writer and a
 * namer. It knows nothing of rings. One thread at a time uses it.
 */
#pragma once

#include "drilltop/capture/profiler.h"
#include "drilltop/sampler/batch.h"

typedef struct Pipeline Pipeline;

/* With `filter`, it leaves out all but the options' pids and their future children. */
Pipeline *pipeline_new(const ProfilerOptions *options, bool filter, Writer *writer);
/* Returns once every frame has its name. */
void pipeline_free(Pipeline *pipeline);

/* Adds the profile to the writer. A Source names a profile by its place among these calls. */
void pipeline_add_profile(Pipeline *pipeline, const Profile *profile);

/* Records and gaps come in time order. */
void pipeline_add_record(Pipeline *pipeline, const Source *source, const Record *record);
void pipeline_add_gap(Pipeline *pipeline, const Source *source, const Gap *gap);

/*
 * Side-band records from before `until_ns` are missing, so processes are read again: now, and once
 * the records reach that time, since one whose fork is yet to come may have lost its exec.
 */
void pipeline_resync(Pipeline *pipeline, uint64_t until_ns);

/* Call after each batch, with the time that the records have reached. */
void pipeline_advance(Pipeline *pipeline, uint64_t time_ns);

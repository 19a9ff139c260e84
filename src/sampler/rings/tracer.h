/*
 * The events that trace context switches and wake-ups. Even paused they slow the scheduler, so they
 * are closed for the length of a storm, and opened again after it.
 */
#pragma once

#include "ring.h"

typedef struct Tracer Tracer;

/* `rings` are those in STREAM_TRACE, and must outlive it. NULL where the events do not open. */
Tracer *tracer_open(GPtrArray *rings, const SamplerOptions *scope, const char *cgroup_folder);
void tracer_close(Tracer *tracer);

/* As sampler_observe and sampler_maintain. */
void tracer_observe(Tracer *tracer, const Record *record);
void tracer_maintain(Tracer *tracer, uint64_t observed_until_ns, const Notifier *notifier);

/*
 * Turns perf records into samples. It follows tasks and their address spaces through the *side
 * band* (records of forks, execs, exits and mappings), unwinds each sample, and adds it to a sink.
 *
 * In a live run, the drainer's thread copies records out of the kernel's rings, and the unwinding
 * thread dispatches them to the pipeline and other subscribers. An import dispatches them from a
 * file. One thread at a time uses a pipeline.
 */
#pragma once

#include "../tasks/tasks.h"
#include "dispatch.h"
#include "drilltop/capture/profiler.h"
#include "drilltop/capture/sink.h"
#include "drilltop/symbol/recorded.h"
#include "drilltop/unwind/unwind.h"
#include "kernel_roles.h"

typedef struct {
    uint32_t id; /* the sink's */
    bool is_time;
} PipelineProfile;

typedef struct {
    /* Later subscribers may use these too. */
    Tasks *tasks;
    Unwinder *unwinder;
    KernelRoles *roles;
    bool has_sampled; /* the sample that is being dispatched was unwound */
    Stack sampled;    /* its stack, valid until the next unwinding or advance */

    Sink *sink;
    Spaces *spaces;
    bool filter;
    bool recorded;   /* the records come from a file */
    int32_t own_pid; /* unless recorded */
    PipelineProfile outputs[WRITER_MAX_PROFILES];
    uint32_t output_count;
    Namer *own_namer; /* NULL in a live run, where all collectors share one */
    struct Heap *heap;
    GAsyncQueue *children;
    uint64_t tidied_ns;
    uint64_t resync_ns; /* when to read processes again, or 0 */
} Pipeline;

/* With `filter`, it leaves out all but the options' pids and their future children. */
Pipeline *pipeline_new(const ProfilerOptions *options, bool filter, Writer *writer);

/* Where records came from, if not from this machine just now. */
typedef struct {
    RecordedFiles files;
    RecordedKernel kernel;
    UnwindMachine machine;
    uint64_t register_mask;
} RecordedMachine;

/* For import: it keeps every sample, and waits for the namer. It borrows `recorded`. */
Pipeline *pipeline_new_recorded(const RecordedMachine *recorded, const SymbolOptions *symbols,
                                Writer *writer);
/* For import, it returns once every frame has its name. */
void pipeline_free(Pipeline *pipeline);

/* Adds the profile to the writer. A Source names a profile by its place among these calls. */
void pipeline_add_profile(Pipeline *pipeline, const Profile *profile);

/* Subscribes it to samples, the side band and data mappings. */
void pipeline_subscribe(Pipeline *pipeline, Dispatch *dispatch);

/*
 * Says that side-band records from before `until_ns` are missing. Processes are read again from
 * /proc now, and also when the records reach that time: one that has yet to fork may have lost its
 * exec record.
 */
void pipeline_resync(Pipeline *pipeline, uint64_t until_ns);

/* The stack of a sample record, valid until the next unwinding or advance. */
Stack pipeline_unwind(Pipeline *pipeline, const Record *record);

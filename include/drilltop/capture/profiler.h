/* Samples perf events and waits: opens the sampler, and runs the threads that drain and unwind. */
#pragma once

#include "drilltop/store/writer.h"
#include "drilltop/symbol/options.h"

#define PROFILER_DEFAULT_FREQUENCY_HZ 99
#define PROFILER_DEFAULT_STACK_BYTES (48 * 1024)
#define PROFILER_MAX_STACK_BYTES (63 * 1024)

typedef struct {
    int32_t pid;
    uint64_t start_ns;
} ChildProcess;

/* With no pids and no cgroup, the whole system, or as much of it as is allowed. */
typedef struct {
    const int32_t *pids; /* of processes, with their threads and their future children */
    size_t pid_count;
    bool from_exec;     /* the one pid is a child of ours that has yet to exec */
    const char *cgroup; /* a folder, or a path as /proc/PID/cgroup spells it */
    uint32_t frequency_hz;
    uint32_t stack_bytes;      /* of user stack, copied for each sample */
    const char *const *events; /* SPECs to sample besides `cpu`; NULL-terminated, or NULL */
    const char *const *optional_events; /* the same, but a missing one is only a notice */
    bool with_pmu;                      /* count and sample hardware events by default */
    SymbolOptions symbols;
    /* capture_start() sets the rest. With --heap, `heap` tells which block an address is in. */
    bool live;
    struct Registry *registry;
    struct Namer *namer;
    struct Heap *heap;
    struct CpuCounts *cpu_counts; /* with `with_pmu` */
    GAsyncQueue *children; /* gets a ChildProcess for each that is born in the scope; or NULL */
} ProfilerOptions;

typedef struct Profiler Profiler;

/*
 * Returns as soon as the events are enabled, having added their profiles to the writer. Lack of
 * privilege is no error: it does what is allowed, which may be nothing, and adds a notice. An
 * unknown or unsupported event or cgroup is an error.
 */
Profiler *profiler_start(const ProfilerOptions *options, Writer *writer, GError **error);

/* Takes no more samples. It returns at once, while naming goes on. */
void profiler_disable(Profiler *profiler);

/* Gives the writer every sample taken so far, and the namer its frames, and frees the profiler. */
void profiler_stop(Profiler *profiler);

/*
 * Samples with perf_event_open: chooses the events, opens them, and copies their records out of the
 * kernel. What is allowed differs by user, kernel and CPU, so each step is tried and falls back.
 *
 * - A ring is the kernel's buffer for one event on one CPU. To drain it is to copy its records into
 *   a batch.
 * - Side-band records tell of forks, exits and mappings, which are needed to make sense of samples.
 * - Thinning keeps one sample in N, with the weight of all N.
 * - A storm is a flood of faults or context switches, too costly to sample in full.
 * - A SPEC is an event as a user types it, in perf's syntax.
 *
 * It starts no thread. One thread may wait and drain while another calls sampler_observe() and
 * sampler_maintain(); draining never waits for that other thread.
 */
#pragma once

#include "drilltop/model/profile.h"
#include "drilltop/model/run.h"
#include "drilltop/sampler/batch.h"
#include "drilltop/sampler/count.h"

#define SAMPLER_MAX_EVENTS 32
/* What to say where sampler_begin_trace() fails. */
#define SAMPLER_WAITS_POLLED                                                                \
    "Waits are polled, which misses brief threads; tracing them takes root, outside a pid " \
    "namespace, and no nohz_full CPUs"

typedef struct {
    void (*on_notice)(const Notice *notice, void *user);
    void *user;
} Notifier;

/* With no pids and no cgroup, the whole system, or as much of it as is allowed. */
typedef struct {
    const int32_t *pids; /* of processes, not threads */
    size_t pid_count;
    bool from_exec;     /* the one pid has yet to exec, and is sampled from then on */
    const char *cgroup; /* a folder, or a path as /proc/PID/cgroup spells it */
    uint32_t frequency_hz;
    uint32_t stack_bytes;
    uint64_t register_mask;
    const char *const *events;          /* SPECs or lists of them; NULL-terminated, or NULL */
    const char *const *optional_events; /* single SPECs, of which one that fails is a notice */
    CpuCounts *counts; /* if set, cpu_counts_charted are sampled too; must outlive the sampler */
    Notifier notifier; /* called while opening, maintaining and stopping */
} SamplerOptions;

typedef struct Sampler Sampler;

/* Sampling has begun when it returns. Where none is allowed, the sampler has no profiles. */
Sampler *sampler_open(const SamplerOptions *options, GError **error);
void sampler_free(Sampler *sampler);

/* `cpu`, one for each SPEC, then `faults`. NULL past the last. */
const Profile *sampler_profile(const Sampler *sampler, uint32_t index);

/*
 * Whether records come from all processes although pids were given, so that the reader has to pick.
 * An event that belongs to a task starts a full period afresh in each child, so it misses
 * short-lived ones; an event that belongs to a CPU does not.
 */
bool sampler_needs_filter(const Sampler *sampler);
/* Whether its events are on tasks, so that it finds new ones only in sampler_maintain(). */
bool sampler_follows_tasks(const Sampler *sampler);

/* What a second's records take at most, with every CPU busy and every stack copy full. */
uint64_t sampler_peak_bytes_per_s(const Sampler *sampler);

/* Returns when the rings need draining, and by `until_ns` in any case. */
void sampler_wait(Sampler *sampler, uint64_t until_ns);
/* Ends the present or the next wait, from any thread. */
void sampler_interrupt(Sampler *sampler);

/*
 * Moves the records from before this call into the batch, and returns that cutoff time. Later ones
 * stay, so batches follow each other in time and each can be sorted on its own. Records that would
 * take the batch past `limit_bytes` become gaps. Samples do so sooner, to leave room for the side
 * band.
 */
uint64_t sampler_drain(Sampler *sampler, Batch *batch, size_t limit_bytes);

/* Call it with every side-band record in order, and with NULL for each gap among them. */
void sampler_observe(Sampler *sampler, const Record *record);

/*
 * Call it after each batch, with the batch's cutoff time. It resumes on CPUs that came online and
 * attaches to new processes. True if side-band records may have been missed.
 */
bool sampler_maintain(Sampler *sampler, uint64_t observed_until_ns);

/*
 * Begins to trace the context switches of these processes and their future children or, with no
 * pids, of the sampler's whole scope. False where that is not allowed. A storm ends the trace with
 * a gap in SOURCE_SWITCHES; call sampler_end_trace then, and before beginning again.
 */
bool sampler_begin_trace(Sampler *sampler, const int32_t *pids, size_t pid_count, bool from_exec);
void sampler_end_trace(Sampler *sampler);

/* Ends sampling, from any thread. The next drain also tells of losses not yet reported. */
void sampler_stop(Sampler *sampler);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

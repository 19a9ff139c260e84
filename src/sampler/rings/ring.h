/*
 * A ring is the kernel's buffer for one stream on one CPU. It belongs to a dummy event on this
 * process, so it outlives the events that write to it, which end when their thread exits or their
 * CPU goes offline. An alias is a ring without memory, whose events write to another ring, its
 * owner.
 *
 * plan.h chooses the streams and ring_sizes.h maps their rings. cpu_events.h or task_events.h
 * connects events to them. Each pass of the draining thread then empties them all.
 */
#pragma once

#include "jitter.h"
#include "plan.h"

/* Room in a sample for all but the stack copy: two full callchains and the registers. */
#define RING_SAMPLE_OVERHEAD_BYTES 2560

/* The most that one of the stream's samples takes in a ring. */
static inline uint64_t stream_sample_bytes(const PerfStream *stream)
{
    return stream->source.attr.sample_stack_user + RING_SAMPLE_OVERHEAD_BYTES;
}

#define RING_THINNED_THREADS 32

/* How many of a thread's samples thinning has skipped since it kept one. */
typedef struct {
    int32_t tid;
    uint32_t skipped;
} ThinningCount;

typedef struct Ring {
    const PerfStream *stream;
    uint32_t cpu;
    int fd;
    struct perf_event_mmap_page *control;
    size_t size_bytes;
    const struct Ring *owner; /* set for an alias */
    uint64_t
        lost_by_closed_events; /* written by ring_disconnect, read by ring_report_last_losses */
    bool nohz_full;            /* on such a CPU, running events are not read: that interrupts it */

    /* The rest belongs to the draining thread. */
    uint64_t last_ns;      /* of the latest record */
    uint64_t full_ns;      /* when it was last found full */
    uint64_t throttled_ns; /* when a pause began, or 0 */
    uint64_t paused_ns;    /* throttled time that does not yet add up to a missed sample */
    uint64_t lost_reported;
    ThinningCount thinning_counts[RING_THINNED_THREADS]; /* by tid */
    uint32_t next_thinning_start; /* a new thread's start, as a fraction of 2^32 */
    uint64_t skipped_period;      /* the weight of adaptive samples left out since one was kept */
    uint32_t drained;             /* records in the last pass */
    uint64_t drained_period;      /* the weight of its adaptive samples */
    struct {
        int32_t pid;
        uint64_t start;
        uint64_t size_bytes;
    } heap; /* the last mapping of this pass, if that was a heap */

    GMutex events_lock;
    GHashTable *events; /* from descriptors to those of their leaders, or -1 */
    bool paused;
    Jitter jitter; /* the draining thread's, which changes the period only under the lock */
} Ring;

/* One pass over all rings. */
typedef struct {
    Batch *batch;
    size_t limit_bytes; /* for the batch, as far as samples go */
    uint64_t until_ns;
    uint64_t clock_offset_ns; /* from the kernel's monotonic clock to our time namespace's */
    void *scratch;            /* RECORD_MAX_BYTES, for a record that wraps */
    int32_t own_pid;
    size_t side_band_limit_bytes;
    uint32_t faults_merged; /* how many fault samples to skip for each one kept */
} DrainPass;

/* `size_bytes` is a power of two. NULL with errno set; EPERM means too much locked memory. */
Ring *ring_new(const PerfStream *stream, uint32_t cpu, size_t size_bytes);
/* NULL with errno set. */
Ring *ring_new_alias(const PerfStream *stream, const Ring *owner);
void ring_free(Ring *ring);

/* Opens the stream's event so that it writes here. A descriptor, or -1 with errno set. */
int ring_connect(Ring *ring, Target target, bool from_exec);
void ring_disconnect(Ring *ring, int event_fd);

/* Stops or resumes its events, present and future, with all that have inherited them. */
void ring_set_paused(Ring *ring, bool paused);
bool ring_is_paused(Ring *ring);

/* Gives its events another period, if one is due. Events that were inherited would keep the old. */
void ring_vary_period(Ring *ring, uint64_t now_ns);

void ring_drain(Ring *ring, const DrainPass *pass);
/* Once all events are closed, adds the losses that the kernel never got to report. */
void ring_report_last_losses(Ring *ring, const DrainPass *pass);

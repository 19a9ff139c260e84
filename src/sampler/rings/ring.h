/*
 * The kernel's buffer for one stream on one CPU. It belongs to a dummy event on this process, so it
 * outlives the events that write to it, which end when their thread exits or their CPU goes
 * offline.
 */
#pragma once

#include "jitter.h"
#include "plan.h"

/* Room in a sample for all but the stack copy: two full callchains and the registers. */
#define RING_SAMPLE_OVERHEAD_BYTES 2560

/* The most that one of the stream's samples takes in a ring. */
static inline uint64_t stream_sample_bytes(const Stream *stream)
{
    return stream->source.attr.sample_stack_user + RING_SAMPLE_OVERHEAD_BYTES;
}

#define RING_THINNED_THREADS 32

/* Where one thread is in its round of thinning. */
typedef struct {
    int32_t tid;
    uint32_t skipped;
} ThreadPhase;

typedef struct Ring {
    const Stream *stream;
    uint32_t cpu;
    int fd;
    struct perf_event_mmap_page *control;
    size_t size_bytes;
    const struct Ring *host;        /* of a guest */
    uint64_t lost_by_closed_events; /* written by ring_disconnect, read by ring_settle */
    bool nohz_full;                 /* its CPU is, so its events are not read while they run */

    /* The rest belongs to the draining thread. */
    uint64_t last_ns;      /* of the latest record */
    uint64_t full_ns;      /* when it was last found full */
    uint64_t throttled_ns; /* when a pause began, or 0 */
    uint64_t paused_ns;    /* left over from pauses, too short to have missed a sample */
    uint64_t lost_reported;
    ThreadPhase phases[RING_THINNED_THREADS]; /* by tid */
    uint32_t next_phase;                      /* for a new thread, as a fraction of 2^32 */
    uint64_t skipped_period; /* the weight of adaptive samples left out since one was kept */
    uint32_t drained;        /* records in the last pass */
    uint64_t drained_period; /* the weight of its adaptive samples */
    struct {
        int32_t pid;
        uint64_t start;
        uint64_t size_bytes;
    } heap; /* what the last mapping of this pass told of, if that was a heap */

    GMutex events_lock;
    GHashTable *events; /* from descriptors to those of their leaders, or -1 */
    bool paused;
    Phase phase; /* the draining thread's, which changes the period only under the lock */
} Ring;

/* What reading an event gives. */
typedef struct {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost; /* 0 before Linux 6.0 */
} EventTotals;

/* One pass over all rings. */
typedef struct {
    Batch *batch;
    size_t limit_bytes; /* for the batch, as far as samples go */
    uint64_t until_ns;
    uint64_t clock_offset_ns; /* from the kernel's monotonic clock to our time namespace's */
    void *scratch;            /* RECORD_MAX_BYTES, for a record that wraps */
    int32_t own_pid;
    size_t side_band_limit_bytes;
    uint32_t faults_merged; /* adaptive samples that leave their weight to each that is kept */
} Pass;

/* `size_bytes` is a power of two. NULL with errno set; EPERM means too much locked memory. */
Ring *ring_new(const Stream *stream, uint32_t cpu, size_t size_bytes);
/* A ring without memory of its own, for events that write to the host's. NULL with errno set. */
Ring *ring_new_guest(const Stream *stream, const Ring *host);
void ring_free(Ring *ring);

/* Opens the stream's event so that it writes here. A descriptor, or -1 with errno set. */
int ring_connect(Ring *ring, Target target, bool from_exec);
/* All zero if it cannot be read. */
EventTotals ring_event_totals(int event_fd);
void ring_disconnect(Ring *ring, int event_fd);

/* Stops or resumes its events, present and future, with all that have inherited them. */
void ring_set_paused(Ring *ring, bool paused);
bool ring_is_paused(Ring *ring);

/* Gives its events another period, if one is due. Events that were inherited would keep the old. */
void ring_vary_period(Ring *ring, uint64_t now_ns);

void ring_drain(Ring *ring, const Pass *pass);
/* Once all events are closed, adds the losses that no later record came to tell of. */
void ring_settle(Ring *ring, const Pass *pass);

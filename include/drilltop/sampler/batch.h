/*
 * A batch holds the records of all CPUs for one stretch of time. Each ring is in order only by
 * itself, so the batch sorts them: a sample must come after the fork and the mapping that it
 * depends on. A gap takes the place of records that were lost.
 */
#pragma once

#include <glib.h>

#include "drilltop/base/clock.h"
#include "drilltop/model/data.h"
#include "drilltop/sampler/record.h"

#define SOURCE_SIDE_BAND UINT32_MAX
/* PERF_RECORD_SWITCH and a sample for each wake-up. Any gap means that tracing has ended. */
#define SOURCE_SWITCHES (UINT32_MAX - 1)
/* A sample just before each switch, with the stack of the thread that leaves. */
#define SOURCE_SWITCH_STACKS (UINT32_MAX - 2)
/* Mappings that are not executable. The kernel also sends forks and exits here. */
#define SOURCE_DATA_MAPPINGS (UINT32_MAX - 3)

/* Where records come from: one event on one CPU. */
typedef struct {
    struct perf_event_attr attr;
    uint32_t profile;      /* its place among the sampler's profiles, or a SOURCE_ value */
    uint32_t thinning;     /* each sample that is kept stands for this many */
    bool adaptive;         /* a period above one means that a storm is being thinned */
    uint32_t woken_offset; /* for SOURCE_SWITCHES: of the woken thread's id, in the raw data */
    AccessKind only;       /* see Encoding */
} RecordSource;

/* Records that never arrived. Of side-band records, only the fact matters and not the counts. */
typedef struct {
    TimeRange range;
    uint64_t lost;
    uint64_t throttled;
} Gap;

/* The kernel lifts a throttle at the next timer tick, and ticks are at most this far apart. */
#define GAP_LONGEST_PAUSE_NS (10 * NS_PER_MS)

/* One of `record` and `gap` is NULL. */
typedef void (*BatchVisitor)(const RecordSource *source, const Record *record, const Gap *gap,
                             void *user);

typedef struct Batch Batch;

Batch *batch_new(void);
void batch_free(Batch *batch);
/* Empties it, and keeps about as much memory as it last needed. */
void batch_reset(Batch *batch);

/* Copies the record, with the time and period of `decoded`. The source must outlive the batch. */
void batch_add_record(Batch *batch, const RecordSource *source, const void *bytes,
                      const Record *decoded);
/* A gap takes its place in the order where it starts. */
void batch_add_gap(Batch *batch, const RecordSource *source, Gap gap);

size_t batch_size_bytes(const Batch *batch);
/* Whether it was given a record of a fork, an exit or the like since it was last emptied. */
bool batch_has_side_band(const Batch *batch);

/* Visits all in time order, and those of the same time in the order added. */
void batch_replay(Batch *batch, BatchVisitor visit, void *user);
/* Visits and removes those up to `until_ns`, then more until at most `keep_bytes` remain. */
void batch_release(Batch *batch, uint64_t until_ns, size_t keep_bytes, BatchVisitor visit,
                   void *user);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

/*
 * The store keeps what was measured, and queries read it. Data reaches it only as *chunks*
 * (chunk.h), whether they come from a live run, a pipe or a file, so every view works on all three.
 * A Writer makes the chunks, and a Recorder saves them. docs/internals/store.md has a worked
 * example.
 *
 *   segment     a stretch of a run, of up to ten minutes
 *   dictionary  the stacks, tasks and strings that a segment's samples refer to by id
 *   rollup      a segment's samples, already added up
 *   page        about 256 intervals of all metrics
 *   index       where the segments, rollups and pages lie in a file
 *   keyframe    a list of all living processes
 *
 * One thread owns a store. Unless said otherwise, the pointers that it gives out are valid until it
 * is next given a chunk.
 */
#pragma once

#include "drilltop/model/code.h"
#include "drilltop/model/metric.h"
#include "drilltop/model/run.h"
#include "drilltop/model/usage.h"
#include "drilltop/store/chunk.h"
#include "drilltop/store/sample_block.h"

typedef struct Store Store;

/* The oldest data goes once the store takes more than `history_bytes`; 0 keeps everything. */
Store *store_new(uint64_t history_bytes);
/*
 * Opens a recording, with all of it that is intact. "-" reads standard input to its end, and a
 * folder's files become one timeline.
 */
Store *store_open(const char *path, GError **error);
/* A copy for another thread. It shares the chunks, so it is quick. */
Store *store_snapshot(const Store *store);
void store_free(Store *store);

void store_add_chunk(Store *store, Chunk *chunk);
/* Changes whenever a chunk is added, so that views know when their results are stale. */
uint64_t store_revision(const Store *store);

/*
 * Lets the owner cancel long queries. They call `check` every few milliseconds, on the owner's
 * thread. Once it has returned true it must keep doing so until the query ends, and the result is
 * good only for freeing. A new store or a snapshot has no `check`.
 */
void store_set_interrupt(Store *store, bool (*check)(void *user), void *user);
/* Calls that check. */
bool store_interrupted(const Store *store);

/* For a folder: its newest run, with the first run's start and the most CPUs that any run had. */
const Run *store_run(const Store *store);
/* A folder's runs in time order. NULL past the last; a single recording has none. */
const RunSpan *store_run_span(const Store *store, uint32_t index);
/* The run at that time, or else the next, or else the last. NULL where there are none. */
const RunSpan *store_run_span_at(const Store *store, uint64_t time_ns);
/* The time that it holds data for; empty until the first interval ends. */
TimeRange store_span(const Store *store);
/*
 * The watermark: the store has all samples, process usage and names from before this time. It stays
 * within a minute of the span's end, even if a collector is stuck. Rows that correct the past, as
 * those of leaks do, can still come.
 */
uint64_t store_watermark_ns(const Store *store);
/* A large recording is checked only as far as it is read. This reads the rest. */
void store_check(Store *store);
/* Whether the run was closed properly and nothing is damaged. */
bool store_complete(const Store *store);
/* The run's notices, then what is damaged or cut off. NULL past the last. */
const Notice *store_notice(const Store *store, uint32_t index);

/* These convert between the monotonic clock and the wall clock as it was set at that time. */
int64_t store_wall_ns(const Store *store, uint64_t time_ns);
uint64_t store_time_at_wall(const Store *store, int64_t wall_ns);

/* In the order they were added. NULL past the last. These last as long as the store. */
const Profile *store_profile(const Store *store, uint32_t index);
/* NULL where there is none of that name. A NULL name means the default profile. */
const Profile *store_find_profile(const Store *store, const char *name);

/* In the order they first appeared. NULL past the last. Indexes shift as a history is trimmed. */
const Metric *store_metric(const Store *store, uint32_t index);
/* The index of the first that is new since the last call with this `seen`, which starts at 0. */
uint32_t store_first_new_metric(const Store *store, uint64_t *seen);
const Metric *store_find_metric(const Store *store, const char *name);

/* The polling intervals, in time order. */
size_t store_interval_count(const Store *store);
TimeRange store_interval(const Store *store, size_t index);
/* The first interval that ends after `time_ns`, or the count where none does. */
size_t store_interval_at(const Store *store, uint64_t time_ns);

/* The metric's values for `count` intervals from `first`. NaN is a gap. */
void store_values(const Store *store, const char *metric, size_t first, size_t count,
                  double *values);
/*
 * Summarizes a metric between each of `count` + 1 rising edges and the next. Exact at any scale:
 * an interval counts in every bucket that it overlaps.
 */
void store_summarize(const Store *store, const char *metric, const uint64_t *edges_ns, size_t count,
                     Summary *summaries);

/* A segment's dictionary is valid from its `begin` to its `end`. Those two may be NULL. */
typedef struct {
    void (*begin)(const Dictionary *dictionary, void *user);
    void (*block)(const SampleBlock *block, void *user);
    void (*end)(void *user);
    /*
     * If this is set and returns true, the visitor may get a segment's rollups in place of its
     * samples. Their dictionary has one frame for each function and one task for each process; its
     * other tasks only list the threads' names. Rollups have no CPU and only the labels of few
     * values. They are visited before any samples.
     */
    bool (*takes_rollups)(const Dictionary *rollup_dictionary, void *user);
    /* If set, a dictionary may have only tasks and strings. Every stack is then STACK_MISSING. */
    bool ignores_stacks;
} SampleVisitor;

/* Visits, segment by segment, the profile's blocks that touch `range`. */
void store_scan(Store *store, const Profile *profile, TimeRange range, const SampleVisitor *visitor,
                void *user);

typedef void (*LossVisitor)(uint64_t time_ns, Losses losses, void *user);

void store_each_loss(Store *store, const Profile *profile, TimeRange range, LossVisitor visit,
                     void *user);
Losses store_losses(Store *store, const Profile *profile, TimeRange range);

/* The task is valid during the call. */
typedef void (*UsageVisitor)(const Usage *usage, const Task *task, void *user);

/*
 * Visits the processes' usage, uncut and in order for each process, from the last keyframe before
 * `range` to its end. So it tells of every process that lived in the range, and of some others.
 */
void store_each_usage(Store *store, TimeRange range, UsageVisitor visit, void *user);
/* How far the processes' usage reaches; 0 where there is none. */
uint64_t store_usage_end_ns(const Store *store);

/* A dictionary is valid during the call. */
typedef struct {
    /* False ends the visit. */
    bool (*visit)(const Dictionary *dictionary, void *user);
    /*
     * Marks the frames of a rollup dictionary that matter, and returns whether any does. A segment
     * whose rollups use none of them may then be skipped. May be NULL.
     */
    bool (*select_frames)(const Dictionary *rollup_dictionary, bool *frames, void *user);
} DictionaryVisitor;

/* Visits the dictionary of each segment that touches `range`. */
void store_each_dictionary(Store *store, TimeRange range, const DictionaryVisitor *visitor,
                           void *user);

/* The recorded code of the function that starts there, for the caller to unref; or NULL. */
Code *store_find_code(Store *store, const Module *module, uint64_t start);
/* The hash that one of the module's source files had, if any of its recorded code holds one. */
bool store_find_stamp(Store *store, const Module *module, const char *path, SourceStamp *stamp);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

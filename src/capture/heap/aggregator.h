/*
 * Sums the heap events of all processes, and writes the sums as samples.
 *
 * Time is cut into *slices*, normally one for each polling interval. A *cohort* is the blocks of
 * one size class that one stack allocated in one slice. Samples describe cohorts, so the file grows
 * with stacks and slices, not with allocations. Later frees are written as rows that name the
 * cohort.
 */
#pragma once

#include "../preload/frames.h"

/* The profiles that the heap's metrics lead to. */
#define PROFILE_HEAP_ALLOCATED "heap.allocated"
#define PROFILE_HEAP_ALLOCATIONS "heap.allocations"
#define PROFILE_HEAP_PEAK "heap.peak"

typedef struct Cohort Cohort;

/* A GLib rc box. */
typedef struct {
    Task task;
    char name[SHARED_NAME_BYTES + 1];
} HeapThread;

/* A stack in a thread. Also a GLib rc box. */
typedef struct {
    HeapThread *thread;
    Cohort *cohorts; /* those of the current slice */
    uint64_t salt;   /* the ring's salt when the trace came; see heap_process_tidy() */
    uint32_t flags;  /* TraceFlag bits */
    uint32_t depth;
    uint32_t frames[]; /* at least one, even with no depth */
} Trace;

void trace_unref(void *trace);

struct Cohort {
    Trace *trace;
    Cohort *sibling;
    Cohort *next_changed;
    uint64_t id; /* 0 until a row needs one */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t allocated_bytes;
    uint64_t allocations;
    uint64_t temporaries; /* since the last slice */
    uint64_t block_count;
    uint64_t live_bytes;
    uint64_t left_bytes;    /* still allocated when its process or the recording ended */
    uint64_t leaked_bytes;  /* the part of that whose process ended */
    uint64_t written_bytes; /* live when the last slice ended */
    /* What it held at the peak with that number; see aggregator.c. */
    uint64_t peak_bytes;
    uint64_t peak_number;
    uint8_t size_class;
    bool changed;
    bool fresh; /* its slice is the current one */
};

typedef struct HeapAggregator HeapAggregator;

/* Adds the profiles to the frames' sink. */
HeapAggregator *aggregator_new(PreloadFrames *frames, uint64_t start_ns);
/* Every block must have been released, and the slice closed. */
void aggregator_free(HeapAggregator *aggregator);

Cohort *aggregator_allocate(HeapAggregator *aggregator, Trace *trace, uint64_t size_bytes,
                            uint64_t time_ns);

typedef enum {
    RELEASE_FREED,
    RELEASE_TEMPORARY,
    RELEASE_LEAKED,
    RELEASE_STILL_LIVE, /* the recording ends while the process runs on */
} Release;

/* A cohort lasts until the slice in which its last block goes is closed. */
void aggregator_release(HeapAggregator *aggregator, Cohort *cohort, uint64_t size_bytes,
                        Release how);
void aggregator_add_lost(HeapAggregator *aggregator, uint64_t count);

uint64_t aggregator_slice_start_ns(const HeapAggregator *aggregator);
void aggregator_close_slice(HeapAggregator *aggregator, uint64_t end_ns);

typedef struct {
    uint64_t highest_bytes;
    uint64_t allocated_bytes;
    uint64_t allocations;
    bool incomplete; /* events were lost */
} HeapTotals;

/* Over the slices that were closed since the last call. */
HeapTotals aggregator_take_totals(HeapAggregator *aggregator);

/*
 * The labels of the profiles of --heap.
 *
 * How much memory is live depends on the window that is asked for, so it cannot be a plain sum of
 * samples. The collector writes allocations and releases, and a query works out the balance. A
 * *cohort* is the blocks of one size class that one stack allocated in one interval; a release
 * names the cohort that it takes bytes from. docs/internals/format.md lists the entries.
 */
#pragma once

#include "drilltop/base/clock.h"
#include "drilltop/model/profile.h"

/* The size class: a block's size, rounded up to a power of two. */
#define SIZE_LABEL "size"
#define COHORT_LABEL "cohort"
/* What kind of entry a sample is. A sample without it is an allocation. */
#define ENTRY_LABEL "entry"
/* Of a peak entry: the most bytes that were live during its span. */
#define PEAK_LABEL "peak"

typedef enum {
    ENTRY_ALLOCATION,
    ENTRY_RELEASE,
    ENTRY_EXIT,          /* the bytes were never freed, and went with their process */
    ENTRY_LATER_RELEASE, /* in a cut: the bytes were freed after its end */
    ENTRY_PEAK,
    ENTRY_SHARED_PEAK, /* in a cut: the peak includes processes that the cut leaves out */
    ENTRY_KIND_COUNT,
} HeapEntry;

extern const char *const ENTRY_NAMES[ENTRY_KIND_COUNT];

/* The longest span_ns that an entry can have. */
#define HEAP_MAX_SPAN_NS (2 * NS_PER_S)

/* Class N holds the sizes above 2^(N-1) bytes, up to 2^N. */
#define HEAP_SIZE_CLASSES 64

static inline uint32_t heap_size_class(uint64_t size_bytes)
{
    return size_bytes <= 1 ? 0 : 64 - (uint32_t)__builtin_clzll(size_bytes - 1);
}

/* Adds the labels that the profile's TotalMethod needs. */
void profile_add_heap_labels(Profile *profile);

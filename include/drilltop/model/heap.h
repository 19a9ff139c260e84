/* The profiles of --heap, and what their samples' flags mean. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "drilltop/base/clock.h"

#define PROFILE_HEAP_ALLOCATED "heap.allocated"
#define PROFILE_HEAP_ALLOCATIONS "heap.allocations"
#define PROFILE_HEAP_TEMPORARY "heap.temporary"
#define PROFILE_HEAP_LEAKED "heap.leaked"
/* These three depend on the window, so the store works them out; docs/format.md has their rows. */
#define PROFILE_HEAP_PEAK "heap.peak"
#define PROFILE_HEAP_LIVE "heap.live"
#define PROFILE_HEAP_RETAINED "heap.retained"

/* No row of those three spans more. */
#define HEAP_MAX_SPAN_NS (2 * NS_PER_S)

/* Class N holds the sizes up to 2 to the N bytes that no lower class does. */
#define HEAP_SIZE_CLASSES 64

/* Recordings hold these numbers. */
enum {
    HEAP_CLASS_SHIFT = 8,
    HEAP_CLASS_MASK = (HEAP_SIZE_CLASSES - 1) << HEAP_CLASS_SHIFT,
    /* Only in rows as they are stored. */
    HEAP_ROW_RELEASE = 1 << 14,
    HEAP_ROW_AT_EXIT = 1 << 15,
    HEAP_ROW_SUMMIT = 1 << 16,
    /* In an excerpt: a release after its end, or a summit that counts processes it lacks. */
    HEAP_ROW_OUTSIDE = 1 << 17,
};

/* Whether a window's sums can change long after it has ended. */
static inline bool heap_profile_looks_ahead(const char *name)
{
    return strcmp(name, PROFILE_HEAP_LIVE) == 0 || strcmp(name, PROFILE_HEAP_LEAKED) == 0;
}

static inline uint32_t heap_size_class(uint64_t size_bytes)
{
    return size_bytes <= 1 ? 0 : 64 - (uint32_t)__builtin_clzll(size_bytes - 1);
}

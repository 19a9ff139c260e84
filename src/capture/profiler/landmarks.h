/* Kernel functions whose presence in a stack says what kind of sample it is. */
#pragma once

#include "drilltop/symbol/symbolizer.h"

typedef enum {
    LANDMARK_INTERRUPT = 1 << 0,
    LANDMARK_KERNEL_THREAD = 1 << 1,
    LANDMARK_NO_USER_STACK = 1 << 2, /* exit or exec, which tear the address space down */
} Landmark;

typedef struct Landmarks Landmarks;

Landmarks *landmarks_new(Symbolizer *symbolizer);
void landmarks_free(Landmarks *landmarks);

/* The Landmark bits of a function, or 0. */
uint32_t landmarks_of_function(const char *name);

/* The Landmark bits of all kernel frames in a perf callchain. */
uint32_t landmarks_in(Landmarks *landmarks, const uint64_t *callchain, size_t length);

/* Classifies kernel functions by name, to tell from a stack what a thread was doing or awaiting. */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/symbol/symbolizer.h"

typedef enum {
    LANDMARK_INTERRUPT = 1 << 0,
    LANDMARK_KERNEL_THREAD = 1 << 1,
    LANDMARK_NO_USER_STACK = 1 << 2, /* exit or exec, which tear the address space down */
    LANDMARK_SCHEDULER = 1 << 3,
    LANDMARK_DISK_WAIT = 1 << 4,
    LANDMARK_FILESYSTEM = 1 << 5,
    LANDMARK_FUTEX = 1 << 6,
    LANDMARK_LOCK = 1 << 7, /* the kernel's own, or a file's */
} Landmark;

typedef struct {
    Symbolizer *symbolizer;
    IdMap by_address; /* a cache */
} Landmarks;

Landmarks *landmarks_new(Symbolizer *symbolizer);
void landmarks_free(Landmarks *landmarks);

/* The KernelRole bits of a function, or 0. */
uint32_t landmarks_of_function(const char *name);

/* The same for the function that holds a kernel address. */
uint32_t landmarks_at(Landmarks *landmarks, uint64_t address);

/* The roles of all kernel frames in a perf callchain. */
uint32_t landmarks_in(Landmarks *landmarks, const uint64_t *callchain, size_t length);

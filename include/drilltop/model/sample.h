/*
 * The sample: the one record that every collector produces, and the place to start reading model/.
 * That module holds the plain types that collectors, the store, queries and views pass to each
 * other, so that none of them has to know the others.
 *
 * - A sample says that a task did some amount of something (its weight) at a time and in a stack.
 * - A task is a thread, with its names at that time (task.h).
 * - A stack is a list of addresses in modules, which get their names separately (stack.h).
 * - A label is a further named value of a sample: a string, a number, a task or a stack.
 * - A profile is all the samples of one kind, and describes their weight and labels (profile.h).
 * - A metric is a time series, such as cpu.busy, that is polled rather than sampled (metric.h).
 * - A run is one period of collecting on one machine (run.h).
 */
#pragma once

#include "drilltop/model/profile.h"
#include "drilltop/model/stack.h"
#include "drilltop/model/task.h"

#define SAMPLE_NO_CPU UINT32_MAX

/* Set the member that matches the label's type. NULL, "" and 0 mean that it has no value. */
typedef struct {
    const char *name; /* one that the sample's profile does not list is ignored */
    union {
        const char *string;
        uint64_t number;
        const Task *task;
        const Stack *stack;
    };
} SampleLabel;

typedef struct {
    uint64_t time_ns;
    uint64_t weight; /* in the profile's unit */
    uint32_t cpu;
    bool thinned; /* its weight also covers other samples, which were left out to bound the cost */
    /* If not 0, the weight is spread evenly over this long from time_ns. A window that covers part
     * of the span gets that share of the weight. */
    uint64_t span_ns;
    const Task *task;
    Stack stack;
    const SampleLabel *labels;
    uint32_t label_count;
} Sample;

/* Samples that were due but not taken. */
typedef struct {
    uint64_t lost;      /* a ring or a queue was full */
    uint64_t throttled; /* the kernel paused the event; estimated from the pause's length */
} Losses;

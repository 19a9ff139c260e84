/* The one record that every collector produces: who did how much, when, where in the code. */
#pragma once

#include "drilltop/model/profile.h"
#include "drilltop/model/stack.h"
#include "drilltop/model/task.h"

#define SAMPLE_NO_CPU UINT32_MAX

/* The member that is set is the one of the label's type. NULL, "" and 0 mean that it has none. */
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
    /* Where not 0, the weight is spread evenly over this long from time_ns, and windows cut it. */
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

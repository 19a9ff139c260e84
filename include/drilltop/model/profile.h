/* Profiles: streams of weighted, timestamped stacks. */
#pragma once

#include <stdint.h>

#include "drilltop/base/units.h"
#include "drilltop/model/data.h"

typedef struct {
    const char *name;   /* what --event selects: "cpu", or a SPEC given to -e */
    const char *source; /* what was really sampled: "cycles", "cpu-clock" */
    Unit unit;
    uint32_t frequency_hz; /* 0 where it is not sampled at a rate */
    bool exact;            /* every event is counted, so sums have no sampling noise */
} Profile;

#define SAMPLE_NO_CPU UINT32_MAX

/* Recordings hold these numbers. Bits from 8 up belong to the heap. */
typedef enum {
    SAMPLE_THINNED = 1 << 0,   /* its weight also covers others, left out to bound the cost */
    SAMPLE_MAJOR = 1 << 1,     /* a fault that had to read from storage */
    SAMPLE_DISK_WAIT = 1 << 2, /* asleep for storage */
    SAMPLE_IDLE = 1 << 3,      /* asleep, in a thread that has hardly run of late */
    SAMPLE_SPARE = 1 << 4,     /* asleep, as one of a pool of threads that all wait for work */
} SampleFlag;

typedef struct {
    uint64_t time_ns;
    uint64_t weight; /* in the profile's unit */
    uint32_t cpu;
    uint32_t flags; /* SampleFlag bits */
    /* Where not 0, the weight is spread evenly over this long from time_ns, and windows cut it. */
    uint64_t span_ns;
    uint64_t address; /* of the data that was touched; 0 for none */
    Touch touch;
} Sample;

/* Samples that were due but not taken. */
typedef struct {
    uint64_t lost;      /* a ring or a queue was full */
    uint64_t throttled; /* the kernel paused the event; estimated from the pause's length */
} Losses;

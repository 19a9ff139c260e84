/* What one process used over a time range, as found by the periodic scans of /proc. */
#pragma once

#include "drilltop/base/clock.h"

/* Recordings hold these numbers. */
typedef enum {
    USAGE_EXITED = 1 << 0,      /* the process ended at the end of the range */
    USAGE_NO_IO = 1 << 1,       /* its disk I/O could not be read */
    USAGE_UNSEEN = 1 << 2,      /* known only from its exit record, so its start is an estimate */
    USAGE_KEYFRAME = 1 << 3,    /* starts a list of all living processes, idle ones too */
    USAGE_OLD_COMMAND = 1 << 4, /* its command line may have changed since it could last be read */
} UsageFlag;

typedef enum {
    AMOUNT_CPU_NS,
    AMOUNT_MINOR_FAULTS,
    AMOUNT_MAJOR_FAULTS,
    AMOUNT_READ_BYTES,
    AMOUNT_WRITTEN_BYTES,   /* written directly, or made dirty in the page cache */
    AMOUNT_MERGED,          /* where the pid is 0: how many short-lived processes it stands for */
    AMOUNT_CANCELLED_BYTES, /* dirty pages that it deleted or truncated before they were written */
    AMOUNT_COUNT,
} UsageAmount;

typedef struct {
    TimeRange range;                /* an empty one only tells the state at that time */
    uint64_t amounts[AMOUNT_COUNT]; /* taken as spread evenly over the range */
    int64_t growth_bytes;           /* of the memory that it added itself, likewise */
    uint64_t rss_bytes;             /* at the end of the range, or just before the exit */
    uint32_t threads;
    uint32_t flags;        /* UsageFlag bits */
    uint64_t shared_bytes; /* the part of `rss_bytes` that it inherited or mapped */
} Usage;

/* What it wrote or made dirty, less what it cancelled. */
uint64_t usage_written_bytes(const Usage *usage);
/* Reduces it to its share of `window`. If that is empty, returns false and changes nothing. */
bool usage_cut(Usage *usage, TimeRange window);

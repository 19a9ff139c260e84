/* Hardware and kernel events: which ones a machine has (`events`), their counts (`stat`), and named
 * sets of them (--profile). */
#pragma once

#include <stddef.h>

#include "drilltop/base/units.h"

/* From worst to best. */
typedef enum {
    EVENT_UNSUPPORTED,
    EVENT_DENIED,
    EVENT_COUNTS, /* but cannot be sampled */
    EVENT_SAMPLES,
} EventSupport;

/* An event, or one of its unit masks. */
typedef struct {
    char *name;         /* as -e takes it */
    const char *origin; /* "perf", "sysfs" or "libpfm4" */
    char *description;
    char *mask_of;  /* the event's name, for a unit mask; else NULL */
    char *encoding; /* "type=4,config=0x1c4"; NULL where it has none on this machine */
    EventSupport support;
} EventInfo;

typedef struct {
    const char *name;
    Unit unit;
    EventSupport support; /* at best EVENT_COUNTS */
    bool user_only;       /* kernel mode was asked for too, but is not allowed */
    double count;         /* scaled for multiplexing; NaN where it was not counted */
    double running_share; /* of the time, from 0 to 1, in which it had a counter */
} EventCount;

/* What a command and its children used. */
typedef struct {
    const char *command;
    int status; /* as a shell gives it */
    uint64_t elapsed_ns;
    uint64_t user_ns;
    uint64_t system_ns;
    const EventCount *counts;
    size_t count;
} CommandUsage;

/* A name for some events and charts, which --profile selects. */
typedef struct {
    char *name;
    char *description; /* each of these may be NULL */
    char **events;
    char **charts;
    bool built_in;
} EventSet;

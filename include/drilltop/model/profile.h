/*
 * A profile is a stream of samples of one kind, such as CPU time or page faults. It describes
 * itself: what its weight means, which labels its samples carry, and which parts of it have names.
 * The description is stored in the recording. Queries, views and exports work from it, so a new
 * profile or label needs no change outside its collector.
 */
#pragma once

#include <stdint.h>

#include "drilltop/base/units.h"

#define PROFILE_MAX_LABELS 16
#define PROFILE_MAX_PARTS 16

typedef enum {
    LABEL_STRING,
    LABEL_NUMBER,
    LABEL_TASK,
    LABEL_STACK,
} LabelType;

/* These numbers are stored in recordings, as are those of ProfileTrait and TotalMethod. */
typedef enum {
    /* It has few values, so rollups keep it. Only for strings and numbers. */
    LABEL_FEW_VALUES = 1 << 0,
    /* Most samples have a different value, so exports and the screen's grouping skip it. */
    LABEL_MANY_VALUES = 1 << 1,
    LABEL_HEX = 1 << 2,    /* a number that is written in hexadecimal */
    LABEL_HIDDEN = 1 << 3, /* bookkeeping that users are not offered */
    LABEL_BYTES = 1 << 4,  /* a number of bytes, which the screen shows as "4.00 KiB" */
} LabelFlag;

typedef struct {
    const char *name; /* what --by and --where take */
    LabelType type;
    uint32_t flags; /* LabelFlag bits */
    const char *description;
} ProfileLabel;

/*
 * Queries leave out samples that have this label, unless they ask for them: most threads of a
 * server wait for work all day, and would hide the few that matter.
 */
#define IDLE_LABEL "idle"
#define IDLE_POOL "pool"     /* one of many threads that all wait for work */
#define IDLE_THREAD "thread" /* it has hardly run recently; shown if its process is chosen */

/* A named filter on a profile, which --event selects as it does a profile. */
typedef struct {
    const char *name; /* "blocked.disk" */
    const char *description;
    /* Where set, the samples whose string label has this value; or, if `negated`, all others. */
    const char *label;
    const char *value;
    bool negated;
    bool with_idle;
    /* Where set, the stacks with a kernel function that starts with one of these words. */
    const char *kernel_prefixes;
} ProfilePart;

typedef enum {
    PROFILE_ON_CPU = 1 << 0,        /* it shows what ran, and is the default profile */
    PROFILE_WAITS_FOR_CPU = 1 << 1, /* views add which processes ran meanwhile */
    /* A sample counts the calls of its leaf only, so sums over subtrees are meaningless. */
    PROFILE_COUNTS_CALLS = 1 << 2,
    PROFILE_ALLOCATIONS = 1 << 3,   /* it is one of the figures in the summary of the heap */
    PROFILE_REVISED_LATER = 1 << 4, /* a window's total can change long after the window */
} ProfileTrait;

/* How a window's total comes from the samples. model/heap.h explains all but the first. */
typedef enum {
    TOTAL_SUM,
    TOTAL_NEVER_RELEASED,
    TOTAL_HELD_AT_END,
    TOTAL_HELD_AT_PEAK,
} TotalMethod;

/* A title or a description that is not set is NULL or "". */
typedef struct {
    const char *name;   /* what --event selects: "cpu", or a SPEC given to -e */
    const char *source; /* what was really sampled: "cycles", "cpu-clock" */
    Unit unit;
    uint32_t frequency_hz;   /* 0 where it is not sampled at a rate */
    bool exact;              /* every event is counted, so sums have no sampling noise */
    const char *title;       /* "Leaked at exit" */
    const char *description; /* what its weight means; not set for a bare event given to -e */
    uint32_t traits;         /* ProfileTrait bits */
    TotalMethod total;
    /* Each list ends at the first entry without a name. */
    ProfileLabel labels[PROFILE_MAX_LABELS];
    ProfilePart parts[PROFILE_MAX_PARTS];
} Profile;

/* These give NULL past the last. */
const ProfileLabel *profile_label(const Profile *profile, uint32_t index);
const ProfilePart *profile_part(const Profile *profile, uint32_t index);

/* The label's index, or -1 where the profile has no such label. */
int32_t profile_find_label(const Profile *profile, const char *name);
/* The same, and -1 too where the label has another type. */
int32_t profile_find_typed_label(const Profile *profile, const char *name, LabelType type);
/* Returns its index, whether it is new or not; or -1 if the list is full. */
int32_t profile_add_label(Profile *profile, const ProfileLabel *label);
/* Appends the labels and parts of `other` that the profile lacks. A label keeps LABEL_FEW_VALUES
 * only if both have that flag, because otherwise it is missing from some of the rollups. */
void profile_merge(Profile *profile, const Profile *other);

/* As recordings and `info` spell it. */
const char *label_type_name(LabelType type);

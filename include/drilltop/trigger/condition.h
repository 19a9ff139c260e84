/* What --trigger takes: "METRIC > VALUE [for T]". docs/guides/always-on.md has the syntax. */
#pragma once

#include "drilltop/model/metric.h"

#define CONDITION_MAX_BYTES 1024

typedef struct {
    char *text;       /* as it was typed, without outer spaces */
    char *metric;     /* the name or glob in it */
    uint64_t hold_ns; /* how long it has to hold; 0 where one interval is enough */

    /* For condition.c alone. */
    GPatternSpec *pattern;
    uint32_t comparison; /* Comparison bits */
    double number;       /* NaN where `word` names a sensor's limit */
    char *word;          /* what follows the number, in lower case and without spaces */
} Condition;

/* Accepts untrusted input. Fails with ERROR_USAGE. */
Condition *condition_parse(const char *text, GError **error);
void condition_free(Condition *condition);

/* Whether its name or glob matches. It ignores case, and treats ".", "_" and a space as equal. */
bool condition_matches(const Condition *condition, const char *metric_name);

/* What a metric's values are compared with. */
typedef struct {
    double limit;     /* in the metric's unit; with `rest`, in percent of the two metrics' sum */
    const char *rest; /* the name of a metric, or NULL */
} Threshold;

/* False if the typed unit does not fit the metric, or it lacks the sensor limit that is named. */
bool condition_threshold(const Condition *condition, const Metric *metric, Threshold *threshold);
/* False for NaN. */
bool condition_holds(const Condition *condition, double value, double limit);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Condition, condition_free)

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
    uint32_t when; /* Comparison bits */
    double number; /* NaN where `word` names a sensor's limit */
    char *word;    /* what follows the number, in lower case and without spaces */
} Condition;

/* Any bytes are safe to give. Fails with ERROR_USAGE. */
Condition *condition_parse(const char *text, GError **error);
void condition_free(Condition *condition);

/* Whether its name or glob covers this one. Letter case, and `.`, `_` or a space, are all one. */
bool condition_names(const Condition *condition, const char *metric_name);

/* What a metric's values are compared with. */
typedef struct {
    double limit;     /* in the metric's unit, or else in percent of it and `rest` together */
    const char *rest; /* the name of a metric, or NULL */
} Threshold;

/* False where the typed unit is not one of this metric's, or it lacks the sensor limit named. */
bool condition_threshold(const Condition *condition, const Metric *metric, Threshold *threshold);
/* False for NaN. */
bool condition_holds(const Condition *condition, double value, double limit);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Condition, condition_free)

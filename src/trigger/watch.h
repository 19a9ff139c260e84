/* Tests one Condition against each new interval of a growing store, and says when it fires. */
#pragma once

#include "drilltop/store/store.h"
#include "drilltop/trigger/condition.h"

typedef struct {
    uint64_t before_ns;   /* how much to save from before the condition began to hold */
    uint64_t after_ns;    /* and from after it fired */
    uint64_t cooldown_ns; /* from one firing to the next, at least */
} WatchTimes;

typedef struct {
    const Metric *metric; /* the store's */
    double value;
    uint64_t time_ns;
    TimeRange window; /* the time to save; it may reach past the store at both ends */
} Firing;

typedef struct Watch Watch;

/* It borrows the condition. */
Watch *watch_new(const Condition *condition, WatchTimes times);
void watch_free(Watch *watch);

/*
 * Tests the intervals that are new since the last call, and stops at one where it fires. A metric
 * that took part in a firing cannot fire again until it has had a value for which the condition is
 * false.
 */
bool watch_advance(Watch *watch, const Store *store, Firing *firing);

/* Fails with ERROR_USAGE, suggesting similar names, unless one of the metrics fits. */
bool watch_check(const Condition *condition, const Metric *const *metrics, size_t count,
                 GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

/* Follows one Condition over a growing store, and says when it fires. */
#pragma once

#include "drilltop/store/store.h"
#include "drilltop/trigger/condition.h"

typedef struct {
    uint64_t before_ns;   /* of the stretch, before the condition began to hold */
    uint64_t after_ns;    /* and after it fired */
    uint64_t cooldown_ns; /* from one firing to the next, at least */
} WatchTimes;

typedef struct {
    const Metric *metric; /* the store's */
    double value;
    uint64_t time_ns;
    TimeRange stretch; /* it may reach past the store at both ends */
} Firing;

typedef struct Watch Watch;

/* It borrows the condition. */
Watch *watch_new(const Condition *condition, WatchTimes times);
void watch_free(Watch *watch);

/*
 * Goes through the intervals that are new to it, and stops at one where it fires. A metric that has
 * had its part in a firing has none in another until it has had a value that does not hold.
 */
bool watch_advance(Watch *watch, const Store *store, Firing *firing);

/* Fails with ERROR_USAGE and the near names, unless the condition fits one of these metrics. */
bool watch_check(const Condition *condition, const Metric *const *metrics, size_t count,
                 GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

/*
 * --trigger: saves a recording of the time around the moment when a metric crosses a limit.
 *
 * A thread keeps the run's recent chunks in a store of its own, so triggers work without --record
 * or a screen. A second thread saves, so that neither collecting nor watching waits for the disk.
 *
 * - A condition is a parsed expression, such as "cpu.busy > 90% for 5s" (condition.h).
 * - A watch tests one condition against each new interval, and says when it fires (watch.h).
 * - An incident is a firing that waits for the rest of its time window, and is then saved.
 */
#pragma once

#include "drilltop/store/store.h"

typedef struct {
    GPtrArray *conditions; /* of Condition */
    uint64_t before_ns;    /* how much to save from before the condition began to hold */
    uint64_t after_ns;     /* and from after it fired */
    uint64_t cooldown_ns;  /* the least time between two firings of one condition */
    uint64_t max_bytes;    /* older files are deleted to keep the folder within this */
    char *folder;          /* NULL for the default, which is beside `record` */

    const char *record; /* the run's own recording, or NULL */
    uint64_t history_bytes;
    bool has_command, has_heap, has_calls; /* each adds metrics after the run has started */
} TriggerOptions;

typedef struct Triggers Triggers;

/* Starts no thread and touches no file. It borrows what the options point to. */
Triggers *triggers_new(const TriggerOptions *options);
/* A MetricsCheck. Fails if a condition can never fire, or if the folder is not writable. */
bool triggers_check(const Reading *readings, size_t count, void *triggers, GError **error);
void triggers_start(Triggers *triggers);

/* Never blocks. False means that the chunk was dropped. */
bool triggers_push(Triggers *triggers, Chunk *chunk);
/* Messages for the user. The caller pops, shows and frees them. */
GAsyncQueue *triggers_messages(const Triggers *triggers);

/* After the last chunk: saves what has fired, and queues a summary. False if any save failed. */
bool triggers_stop(Triggers *triggers, GError **error);
void triggers_free(Triggers *triggers);

/*
 * For a file that a trigger saved, returns the metric that fired; for any other, NULL. `range` gets
 * the metric's spike at that moment or, if there is none, the time from then on.
 */
const Metric *triggers_find_incident(Store *store, TimeRange *range);

/*
 * --trigger. One thread keeps a history of the run's chunks and watches it, and another saves, so
 * that neither collection nor watching waits for the disk.
 */
#pragma once

#include "options.h"

typedef struct Triggers Triggers;

/* Starts no thread and touches no file. It borrows the options. */
Triggers *triggers_new(const Options *options);
/* A MetricsCheck. It refuses what can never fire, and then a folder that takes no files. */
bool triggers_check(const Reading *readings, size_t count, void *triggers, GError **error);
void triggers_start(Triggers *triggers);

/* Never blocks. False means that the chunk was dropped. */
bool triggers_push(Triggers *triggers, Chunk *chunk);
/* Lines for the user, each for whoever pops it to free. */
GAsyncQueue *triggers_news(const Triggers *triggers);
void triggers_say_news(const Triggers *triggers);

/* After the last chunk: saves what has fired, and sums up in a line. False if any save failed. */
bool triggers_stop(Triggers *triggers, GError **error);
void triggers_free(Triggers *triggers);

/*
 * For a file that a trigger saved: the metric that fired it, and that metric's spike then or,
 * without one, the time from then on. NULL for any other recording.
 */
const Metric *triggers_find_incident(Store *store, TimeRange *range);

/* The thread that polls the counters, flushes the writer, and notices when the run is over. */
#pragma once

#include "drilltop/counters/counters.h"
#include "drilltop/store/writer.h"
#include "schedule.h"

typedef struct Poller Poller;

Poller *poller_new(GError **error);
void poller_free(Poller *poller);

/* Call before poller_start(). The run is over once every watched process has ended. */
bool poller_watch(Poller *poller, int32_t pid, GError **error);
/* Called on the polling thread as each interval ends. It may append Readings for it. */
typedef void (*PollCallback)(TimeRange interval, GArray *readings, void *user);

/* Call before poller_start(). */
void poller_add_callback(Poller *poller, PollCallback callback, void *user);
/* Readable for ever once the run is over. Polling goes on until it is stopped. */
int poller_done_fd(const Poller *poller);

/* The counters had their first poll at the schedule's start. Both are borrowed until the stop. */
void poller_start(Poller *poller, Schedule schedule, Counters *counters, Writer *writer);
/* Adds a last interval, which ends no sooner than this call, and returns its end. */
uint64_t poller_stop(Poller *poller);

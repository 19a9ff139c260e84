/* --calls: follows the processes that load the preloaded library, and writes the call profiles. */
#pragma once

#include "../sink/namer.h"
#include "../tasks/registry.h"

typedef struct Calls Calls;

/* Before the command is forked; see host_new(). */
Calls *calls_new(Registry *registry, const char *program, char ***environment, GError **error);
/* Before the command runs. The writer and the namer must outlive it. */
void calls_start(Calls *calls, Writer *writer, Namer *namer);
/* After the last poll. */
void calls_free(Calls *calls);

/* A PollFeed whose `user` is the Calls. */
void calls_poll(TimeRange interval, GArray *readings, void *user);

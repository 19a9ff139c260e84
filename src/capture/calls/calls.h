/* --calls: follows the processes that load the preloaded library, and writes the call profiles. */
#pragma once

#include "drilltop/store/writer.h"
#include "drilltop/symbol/options.h"

typedef struct Calls Calls;

/* Before the command is forked; see host_new(). */
Calls *calls_new(const char *program, char ***environment, GError **error);
/* Before the command runs. The writer must outlive it. */
void calls_start(Calls *calls, Writer *writer, const SymbolOptions *symbols);
/* After the last poll. When it returns, the writer has every sample with its names. */
void calls_free(Calls *calls);

/* A PollFeed whose `user` is the Calls. */
void calls_poll(TimeRange interval, GArray *readings, void *user);

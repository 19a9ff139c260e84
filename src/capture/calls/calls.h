/*
 * --calls: the collector of exact call counts and times, for code built with
 * -finstrument-functions.
 *
 * A preloaded library keeps a call tree for each thread in shared memory. At each poll, what has
 * been added to the trees is written as samples (call_reader.h). counts.h is the other way to count
 * calls: it needs no rebuilding, but knows no callers.
 */
#pragma once

#include "../sink/namer.h"
#include "../tasks/registry.h"

typedef struct Calls Calls;

/* Call before the command is forked; see server_new(). */
Calls *calls_new(Registry *registry, const char *program, char ***environment, GError **error);
/* Call before the command runs. The writer and the namer must outlive it. */
void calls_start(Calls *calls, Writer *writer, Namer *namer);
/* After the last poll. */
void calls_free(Calls *calls);

/* A PollCallback whose `user` is the Calls. */
void calls_poll(TimeRange interval, GArray *readings, void *user);

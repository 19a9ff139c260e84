/* command.cpu: how much CPU a launched command and its children use. */
#pragma once

#include <glib.h>

#include "drilltop/base/clock.h"

typedef struct CommandLoad CommandLoad;

/* For a child that has yet to exec. NULL where perf events are denied. */
CommandLoad *command_load_new(int32_t pid);
void command_load_free(CommandLoad *load);

/* A PollCallback. */
void command_load_poll(TimeRange interval, GArray *readings, void *user);

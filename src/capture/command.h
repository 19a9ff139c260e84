/* A command that drilltop launches, held before its exec so that profiling can cover all of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Command Command;

/*
 * Forks. The child inherits descriptors, limits and ignored signals as they are now, so call this
 * before changing any, and before any other thread exists.
 */
Command *command_fork(const char *const *argv, bool own_terminal, GError **error);
/* Lets it exec, and returns once it has. */
bool command_release(Command *command, GError **error);
/* One that was never released ends without running. One that runs is left to run. */
void command_free(Command *command);

int32_t command_pid(const Command *command);
/* The non-blocking master of its terminal, or -1. It never reports a hang-up. */
int command_output_fd(const Command *command);
/* Leaves its status for command_wait(). */
bool command_runs(const Command *command);
void command_signal(const Command *command, int signal_number);
/* Its status as a shell gives it. May be called again. */
int command_wait(Command *command, bool terminate);

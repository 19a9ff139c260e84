/* A command that drilltop launches, held before its exec so that profiling can cover all of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *program;
    int32_t pid; /* 0 once it has been waited for */
    int status;
    /* A byte sent here releases the child. It answers with an errno, or its exec closes it. */
    int gate_fd;
    int master_fd; /* of its terminal, or -1; non-blocking, and never reports a hang-up */
    int slave_fd;  /* kept open, or the master would be readable for ever after the command ends */
} ChildCommand;

/*
 * Forks. The child inherits descriptors, limits and ignored signals as they are now, so call this
 * before changing any, and before any other thread exists.
 */
ChildCommand *command_fork(const char *const *argv, bool own_terminal, GError **error);
/* Lets it exec, and returns once it has. */
bool command_release(ChildCommand *command, GError **error);
/* A child that was never released ends without running. A running one is left to run. */
void command_free(ChildCommand *command);

/* Does not reap it. */
bool command_runs(const ChildCommand *command);
void command_signal(const ChildCommand *command, int signal_number);
/* Waits, and returns the exit status as a shell gives it. May be called again. */
int command_wait(ChildCommand *command, bool terminate);

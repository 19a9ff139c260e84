/* Builds workloads, and takes from a stopped child what perf would have sampled. */
#pragma once

#include "drilltop/unwind/unwind.h"

#include <sys/types.h>

typedef struct {
    uint64_t pc;
    uint64_t sp;
    uint64_t link;          /* where a call that has just been made will return to */
    uint64_t registers[33]; /* in the order of unwind_register_mask */
    uint8_t stack[63 * 1024];
    UnwindSample sample;
} Snapshot;

/* Runs `compiler_and_flags` on a file of tests/workloads. NULL where that is not possible here. */
char *tracee_build(const char *source, const char *compiler_and_flags);
/* Deletes what tracee_build made, and frees the path. */
void tracee_remove(char *program);

/* Starts the program, and returns with it stopped at its first instruction. */
pid_t tracee_start(const char *program, const char *argument);
/* Lets it run to its next signal. */
void tracee_resume(pid_t pid);
void tracee_kill(pid_t pid);

void tracee_snapshot(pid_t pid, Snapshot *snapshot);

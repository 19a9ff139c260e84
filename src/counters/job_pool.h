/*
 * Runs jobs that read files, so that a file which is slow or hangs delays only its own job. One
 * thread runs them in order while the caller waits. When a job takes too long, that thread is left
 * to it and a new one goes on. A job that keeps being slow gets a thread of its own each time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Runner Runner;

typedef void (*RunnerJob)(size_t index, void *user);

typedef enum {
    JOB_IDLE,
    JOB_RUNNING,
    JOB_OVERDUE,  /* running too, and this is no single short delay */
    JOB_FINISHED, /* idle again, after runner_run() had returned without it; told only once */
} JobState;

/* `interval_ns` is how often the jobs will be run, which sets how long they may take. */
Runner *runner_new(RunnerJob job, void *user, size_t job_count, uint64_t interval_ns);
/* Waits briefly for running jobs. Where one is left, returns false and frees nothing. */
bool runner_free(Runner *runner);

/* Runs the idle jobs whose bits are set, and returns the bits of those that finished in time. */
uint32_t runner_run(Runner *runner, uint32_t jobs);
JobState runner_job_state(Runner *runner, size_t index);

/* Lets the process exit although a thread is stuck in a read. `in_use` is never freed. */
void runner_abandon(void *in_use);

/*
 * Runs jobs that read files, so that a file which is slow or hangs delays only its own job. One
 * thread runs them in order while the caller waits. When a job takes too long, that thread is left
 * to it and a new one goes on. A job that keeps being slow gets a thread of its own each time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct JobPool JobPool;

typedef void (*JobFunction)(size_t index, void *user);

typedef enum {
    JOB_IDLE,
    JOB_RUNNING,
    JOB_OVERDUE,  /* still running, and for longer or more often than chance explains */
    JOB_FINISHED, /* ended after job_pool_run() had returned; reported only once */
} JobState;

/* `interval_ns` is how often the jobs will be run, which sets how long they may take. */
JobPool *job_pool_new(JobFunction job, void *user, size_t job_count, uint64_t interval_ns);
/* Waits briefly for running jobs. Where one is left, returns false and frees nothing. */
bool job_pool_free(JobPool *pool);

/* Runs the idle jobs whose bits are set, and returns the bits of those that finished in time. */
uint32_t job_pool_run(JobPool *pool, uint32_t jobs);
JobState job_pool_state(JobPool *pool, size_t index);

/* Lets the process exit although a thread is stuck in a read. `in_use` is never freed. */
void abandon_stuck_thread(void *in_use);

#include "job_pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "drilltop/base/clock.h"

/* The thread starts by a timer, so that the caller is asleep and not counted in the run queue. */
#define START_DELAY_NS (100 * NS_PER_US)
/* A job's time is up after several short waits, so that a pause of the process uses up only one. */
#define WAITS_PER_JOB 4
/* It takes this many slow runs in a row to be slow: a single one may just have been preempted. */
#define SLOW_RUNS 2
#define OVERDUE_NS NS_PER_S
#define CLOSE_WAIT_US (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    Runner *runner;
    GThread *thread; /* that runs it with nobody waiting, until that is joined */
    uint64_t started_ns;
    uint32_t slow_runs;
    bool running;
} Job;

struct Runner {
    RunnerJob run;
    void *user;
    uint64_t slow_ns;
    int64_t wait_us;
    int timer_fd;

    GMutex lock; /* guards what follows; never held during a job */
    GCond finished;
    GThread *thread;
    Job *current; /* of `thread` */
    uint32_t queued;
    bool closing;
    size_t job_count;
    Job jobs[];
};

/* Called with the lock held. */
static void run_job(Runner *runner, Job *job)
{
    g_mutex_unlock(&runner->lock);
    runner->run((size_t)(job - runner->jobs), runner->user);
    const uint64_t now_ns = clock_now_ns();
    g_mutex_lock(&runner->lock);
    job->slow_runs = now_ns - job->started_ns > runner->slow_ns ? job->slow_runs + 1 : 0;
    job->running = false;
}

static void mark_started(Job *job)
{
    job->running = true;
    job->started_ns = clock_now_ns();
}

static void *run_alone(void *data)
{
    Job *job = data;
    Runner *runner = job->runner;
    g_mutex_lock(&runner->lock);
    run_job(runner, job);
    g_mutex_unlock(&runner->lock);
    g_cond_signal(&runner->finished);
    return NULL;
}

/* Ends when the runner closes, or when another thread has taken its place. */
static void *run_queued(void *data)
{
    Runner *runner = data;
    for (bool goes_on = true; goes_on;) {
        uint64_t expirations;
        if (read(runner->timer_fd, &expirations, sizeof expirations) < 0)
            continue; /* a signal */
        g_mutex_lock(&runner->lock);
        while (goes_on && runner->queued != 0) {
            Job *job = &runner->jobs[g_bit_nth_lsf(runner->queued, -1)];
            runner->queued &= runner->queued - 1;
            runner->current = job;
            mark_started(job);
            run_job(runner, job);
            goes_on = job->thread == NULL;
            if (goes_on)
                runner->current = NULL;
        }
        goes_on &= !runner->closing;
        g_mutex_unlock(&runner->lock);
        g_cond_signal(&runner->finished);
    }
    return NULL;
}

static void wake_thread(const Runner *runner)
{
    timerfd_settime(runner->timer_fd, 0, &(struct itimerspec){.it_value.tv_nsec = START_DELAY_NS},
                    NULL);
}

Runner *runner_new(RunnerJob job, void *user, size_t job_count, uint64_t interval_ns)
{
    Runner *runner = g_malloc0(sizeof *runner + job_count * sizeof(Job));
    runner->run = job;
    runner->user = user;
    runner->slow_ns = CLAMP(interval_ns / 5, 10 * NS_PER_MS, 200 * NS_PER_MS);
    const uint64_t limit_ns = CLAMP(interval_ns / 2, 100 * NS_PER_MS, 500 * NS_PER_MS);
    runner->wait_us = (int64_t)(limit_ns / WAITS_PER_JOB / NS_PER_US);
    runner->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    g_mutex_init(&runner->lock);
    g_cond_init(&runner->finished);
    runner->job_count = job_count;
    for (size_t i = 0; i < job_count; i++)
        runner->jobs[i].runner = runner;
    if (runner->timer_fd >= 0)
        runner->thread = g_thread_new("counters", run_queued, runner);
    return runner;
}

/* Returns the bits of the jobs that it gave up on. */
static uint32_t await_queue(Runner *runner)
{
    uint32_t late = 0;
    const Job *watched = NULL;
    uint32_t waits = 0;
    while (runner->queued != 0 || runner->current != NULL) {
        if (g_cond_wait_until(&runner->finished, &runner->lock,
                              g_get_monotonic_time() + runner->wait_us))
            continue;
        waits = runner->current == watched ? waits + 1 : 1;
        watched = runner->current;
        if (watched == NULL || waits < WAITS_PER_JOB)
            continue;
        late |= 1U << (watched - runner->jobs);
        runner->current->thread = runner->thread;
        runner->current = NULL;
        runner->thread = g_thread_new("counters", run_queued, runner);
        wake_thread(runner);
    }
    return late;
}

uint32_t runner_run(Runner *runner, uint32_t jobs)
{
    if (runner->timer_fd < 0)
        return 0;
    g_mutex_lock(&runner->lock);
    uint32_t awaited = jobs;
    for (size_t i = 0; i < runner->job_count; i++)
        if (runner->jobs[i].slow_runs >= SLOW_RUNS)
            awaited &= ~(1U << i);
    runner->queued = awaited;
    wake_thread(runner);
    const uint32_t late = await_queue(runner);

    for (size_t i = 0; i < runner->job_count; i++) {
        if ((jobs & ~awaited) & 1U << i) {
            mark_started(&runner->jobs[i]);
            runner->jobs[i].thread = g_thread_new("counters", run_alone, &runner->jobs[i]);
        }
    }
    g_mutex_unlock(&runner->lock);
    return awaited & ~late;
}

JobState runner_job_state(Runner *runner, size_t index)
{
    Job *job = &runner->jobs[index];
    g_mutex_lock(&runner->lock);
    const bool running = job->running;
    const bool overdue =
        running && (job->slow_runs >= SLOW_RUNS || clock_now_ns() - job->started_ns > OVERDUE_NS);
    GThread *ended = running ? NULL : g_steal_pointer(&job->thread);
    g_mutex_unlock(&runner->lock);
    if (running)
        return overdue ? JOB_OVERDUE : JOB_RUNNING;
    if (ended == NULL)
        return JOB_IDLE;
    g_thread_join(ended);
    return JOB_FINISHED;
}

bool runner_free(Runner *runner)
{
    const int64_t deadline_us = g_get_monotonic_time() + CLOSE_WAIT_US;
    g_mutex_lock(&runner->lock);
    runner->closing = true;
    wake_thread(runner);
    for (size_t i = 0; i < runner->job_count; i++)
        while (runner->jobs[i].running &&
               g_cond_wait_until(&runner->finished, &runner->lock, deadline_us))
            continue;
    g_mutex_unlock(&runner->lock);
    g_clear_pointer(&runner->thread, g_thread_join);

    for (size_t i = 0; i < runner->job_count; i++) {
        const JobState state = runner_job_state(runner, i);
        if (state == JOB_RUNNING || state == JOB_OVERDUE)
            return false;
    }
    if (runner->timer_fd >= 0)
        close(runner->timer_fd);
    g_cond_clear(&runner->finished);
    g_mutex_clear(&runner->lock);
    g_free(runner);
    return true;
}

/* A stuck read can hold a stdio stream's lock, and from glibc 2.38 exit() waits for each of those.
 */
static void exit_without_waiting(int status, G_GNUC_UNUSED void *in_use)
{
    fflush(stdout);
    _exit(status);
}

void runner_abandon(void *in_use)
{
    on_exit(exit_without_waiting, in_use);
}

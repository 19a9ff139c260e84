#include "job_pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "drilltop/base/clock.h"

/* The thread starts by a timer, so that the caller is asleep and not counted in the run queue. */
#define START_DELAY_NS (100 * NS_PER_US)
/* A job times out after several short waits, so that a stop of the process uses up only one. */
#define WAITS_PER_JOB 4
/* It takes this many slow runs in a row to be slow: a single one may just have been preempted. */
#define SLOW_RUNS 2
#define OVERDUE_NS NS_PER_S
#define CLOSE_WAIT_US (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    JobPool *pool;
    GThread *thread; /* set while it runs in the background, until that thread is joined */
    uint64_t started_ns;
    uint32_t slow_runs;
    bool running;
} PoolJob;

struct JobPool {
    JobFunction run;
    void *user;
    uint64_t slow_ns;
    int64_t wait_us;
    int timer_fd;

    GMutex lock; /* guards what follows; never held during a job */
    GCond finished;
    GThread *thread;
    PoolJob *current; /* of `thread` */
    uint32_t queued;
    bool closing;
    size_t job_count;
    PoolJob jobs[];
};

/* Called with the lock held. */
static void run_job(JobPool *pool, PoolJob *job)
{
    g_mutex_unlock(&pool->lock);
    pool->run((size_t)(job - pool->jobs), pool->user);
    const uint64_t now_ns = clock_now_ns();
    g_mutex_lock(&pool->lock);
    job->slow_runs = now_ns - job->started_ns > pool->slow_ns ? job->slow_runs + 1 : 0;
    job->running = false;
}

static void mark_started(PoolJob *job)
{
    job->running = true;
    job->started_ns = clock_now_ns();
}

static void *run_alone(void *data)
{
    PoolJob *job = data;
    JobPool *pool = job->pool;
    g_mutex_lock(&pool->lock);
    run_job(pool, job);
    g_mutex_unlock(&pool->lock);
    g_cond_signal(&pool->finished);
    return NULL;
}

/* Ends when the pool closes, or when another thread has taken its place. */
static void *run_queued(void *data)
{
    JobPool *pool = data;
    for (bool goes_on = true; goes_on;) {
        uint64_t expirations;
        if (read(pool->timer_fd, &expirations, sizeof expirations) < 0)
            continue; /* a signal */
        g_mutex_lock(&pool->lock);
        while (goes_on && pool->queued != 0) {
            PoolJob *job = &pool->jobs[g_bit_nth_lsf(pool->queued, -1)];
            pool->queued &= pool->queued - 1;
            pool->current = job;
            mark_started(job);
            run_job(pool, job);
            goes_on = job->thread == NULL;
            if (goes_on)
                pool->current = NULL;
        }
        goes_on &= !pool->closing;
        g_mutex_unlock(&pool->lock);
        g_cond_signal(&pool->finished);
    }
    return NULL;
}

static void wake_thread(const JobPool *pool)
{
    timerfd_settime(pool->timer_fd, 0, &(struct itimerspec){.it_value.tv_nsec = START_DELAY_NS},
                    NULL);
}

JobPool *job_pool_new(JobFunction job, void *user, size_t job_count, uint64_t interval_ns)
{
    JobPool *pool = g_malloc0(sizeof *pool + job_count * sizeof(PoolJob));
    pool->run = job;
    pool->user = user;
    pool->slow_ns = CLAMP(interval_ns / 5, 10 * NS_PER_MS, 200 * NS_PER_MS);
    const uint64_t limit_ns = CLAMP(interval_ns / 2, 100 * NS_PER_MS, 500 * NS_PER_MS);
    pool->wait_us = (int64_t)(limit_ns / WAITS_PER_JOB / NS_PER_US);
    pool->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->finished);
    pool->job_count = job_count;
    for (size_t i = 0; i < job_count; i++)
        pool->jobs[i].pool = pool;
    if (pool->timer_fd >= 0)
        pool->thread = g_thread_new("counters", run_queued, pool);
    return pool;
}

/* Returns the bits of the jobs that it gave up on. */
static uint32_t await_queue(JobPool *pool)
{
    uint32_t late = 0;
    const PoolJob *watched = NULL;
    uint32_t waits = 0;
    while (pool->queued != 0 || pool->current != NULL) {
        if (g_cond_wait_until(&pool->finished, &pool->lock, g_get_monotonic_time() + pool->wait_us))
            continue;
        waits = pool->current == watched ? waits + 1 : 1;
        watched = pool->current;
        if (watched == NULL || waits < WAITS_PER_JOB)
            continue;
        late |= 1U << (watched - pool->jobs);
        pool->current->thread = pool->thread;
        pool->current = NULL;
        pool->thread = g_thread_new("counters", run_queued, pool);
        wake_thread(pool);
    }
    return late;
}

uint32_t job_pool_run(JobPool *pool, uint32_t jobs)
{
    if (pool->timer_fd < 0)
        return 0;
    g_mutex_lock(&pool->lock);
    uint32_t awaited = jobs;
    for (size_t i = 0; i < pool->job_count; i++)
        if (pool->jobs[i].slow_runs >= SLOW_RUNS)
            awaited &= ~(1U << i);
    pool->queued = awaited;
    wake_thread(pool);
    const uint32_t late = await_queue(pool);

    for (size_t i = 0; i < pool->job_count; i++) {
        if ((jobs & ~awaited) & 1U << i) {
            mark_started(&pool->jobs[i]);
            pool->jobs[i].thread = g_thread_new("counters", run_alone, &pool->jobs[i]);
        }
    }
    g_mutex_unlock(&pool->lock);
    return awaited & ~late;
}

JobState job_pool_state(JobPool *pool, size_t index)
{
    PoolJob *job = &pool->jobs[index];
    g_mutex_lock(&pool->lock);
    const bool running = job->running;
    const bool overdue =
        running && (job->slow_runs >= SLOW_RUNS || clock_now_ns() - job->started_ns > OVERDUE_NS);
    GThread *ended = running ? NULL : g_steal_pointer(&job->thread);
    g_mutex_unlock(&pool->lock);
    if (running)
        return overdue ? JOB_OVERDUE : JOB_RUNNING;
    if (ended == NULL)
        return JOB_IDLE;
    g_thread_join(ended);
    return JOB_FINISHED;
}

bool job_pool_free(JobPool *pool)
{
    const int64_t deadline_us = g_get_monotonic_time() + CLOSE_WAIT_US;
    g_mutex_lock(&pool->lock);
    pool->closing = true;
    wake_thread(pool);
    for (size_t i = 0; i < pool->job_count; i++)
        while (pool->jobs[i].running &&
               g_cond_wait_until(&pool->finished, &pool->lock, deadline_us))
            continue;
    g_mutex_unlock(&pool->lock);
    g_clear_pointer(&pool->thread, g_thread_join);

    for (size_t i = 0; i < pool->job_count; i++) {
        const JobState state = job_pool_state(pool, i);
        if (state == JOB_RUNNING || state == JOB_OVERDUE)
            return false;
    }
    if (pool->timer_fd >= 0)
        close(pool->timer_fd);
    g_cond_clear(&pool->finished);
    g_mutex_clear(&pool->lock);
    g_free(pool);
    return true;
}

/* A stuck read can hold a stdio stream's lock, and from glibc 2.38 exit() waits for those. */
static void exit_without_waiting(int status, G_GNUC_UNUSED void *in_use)
{
    fflush(stdout);
    _exit(status);
}

void abandon_stuck_thread(void *in_use)
{
    on_exit(exit_without_waiting, in_use);
}

#include "drainer.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "drilltop/base/memory_limit.h"

/*
 * The period while processes come and go, so that they still exist when their samples are handled.
 */
#define SHORT_PERIOD_NS (100 * NS_PER_MS)
#define SHORT_PERIODS_AT_START_NS (2 * NS_PER_S)
/* The usual period. It is longer, since waking the other threads is much of the cost. */
#define PERIOD_NS (250 * NS_PER_MS)
/* The period with no screen. A killed recorder loses at most this plus one flush interval. */
#define HEADLESS_PERIOD_NS (500 * NS_PER_MS)
#define FULL_BATCH_BYTES ((size_t)4 << 20)

/* The queue holds about a second of records at the highest possible rate. */
#define MIN_QUEUED_BYTES ((uint64_t)32 << 20)
#define MAX_QUEUED_BYTES ((uint64_t)128 << 20)
/* Under a memory limit it shrinks, but must exceed what the sampler reserves for other records. */
#define QUEUE_MEMORY_DIVISOR 4
#define LEAST_QUEUED_BYTES ((size_t)12 << 20)
#define MAX_SPARE_BATCHES 2
#define DRAIN_NICENESS (-10)

typedef struct {
    Batch *batch;
    uint64_t until_ns;
    bool last;
} QueuedBatch;

struct Drainer {
    Sampler *sampler;
    GThread *thread;
    atomic_bool stopping;
    GAsyncQueue *full;
    GAsyncQueue *spare;
    uint64_t period_ns;
    size_t limit_bytes;
    atomic_size_t queued_bytes;
};

static void queued_batch_free(void *element)
{
    QueuedBatch *queued = element;
    batch_free(queued->batch);
    g_free(queued);
}

static QueuedBatch *take_spare(Drainer *drainer)
{
    QueuedBatch *queued = g_async_queue_try_pop(drainer->spare);
    if (queued == NULL) {
        queued = g_new0(QueuedBatch, 1);
        queued->batch = batch_new();
    }
    return queued;
}

/* Drains into the batch until it is due, which may take several passes. */
static void fill(Drainer *drainer, QueuedBatch *queued, uint64_t from_ns, bool short_period)
{
    uint64_t due_ns = from_ns + (short_period ? SHORT_PERIOD_NS : drainer->period_ns);
    do {
        sampler_wait(drainer->sampler, due_ns);
        queued->last = atomic_load(&drainer->stopping);
        const size_t queued_bytes = MIN(atomic_load(&drainer->queued_bytes), drainer->limit_bytes);
        queued->until_ns =
            sampler_drain(drainer->sampler, queued->batch, drainer->limit_bytes - queued_bytes);
        if (batch_has_side_band(queued->batch))
            due_ns = from_ns + SHORT_PERIOD_NS;
    } while (!queued->last && queued->until_ns < due_ns &&
             batch_size_bytes(queued->batch) < FULL_BATCH_BYTES);
}

static void *run(void *user)
{
    Drainer *drainer = user;
    /* Samples matter most when the machine is busy. Without privilege this fails, harmlessly. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), DRAIN_NICENESS);
    uint64_t from_ns = clock_now_ns();
    uint64_t short_until_ns = from_ns + SHORT_PERIODS_AT_START_NS;
    for (bool last = false; !last;) {
        QueuedBatch *queued = take_spare(drainer);
        fill(drainer, queued, from_ns, from_ns < short_until_ns);
        from_ns = queued->until_ns;
        last = queued->last;
        if (batch_has_side_band(queued->batch))
            short_until_ns = MAX(short_until_ns, from_ns + PERIOD_NS);
        atomic_fetch_add(&drainer->queued_bytes, batch_size_bytes(queued->batch));
        g_async_queue_push(drainer->full, queued);
    }
    return NULL;
}

Drainer *drainer_start(Sampler *sampler, bool live)
{
    const uint64_t peak_bytes = sampler_peak_bytes_per_s(sampler);
    Drainer *drainer = g_new0(Drainer, 1);
    drainer->sampler = sampler;
    drainer->period_ns = live || sampler_follows_tasks(sampler) ? PERIOD_NS : HEADLESS_PERIOD_NS;
    drainer->full = g_async_queue_new_full(queued_batch_free);
    drainer->spare = g_async_queue_new_full(queued_batch_free);
    drainer->limit_bytes =
        memory_share(CLAMP(peak_bytes, MIN_QUEUED_BYTES, MAX_QUEUED_BYTES), QUEUE_MEMORY_DIVISOR);
    drainer->limit_bytes = MAX(drainer->limit_bytes, LEAST_QUEUED_BYTES);
    drainer->thread = g_thread_new("drilltop-drain", run, drainer);
    return drainer;
}

void drainer_consume(Drainer *drainer, BatchHandler handle, void *user)
{
    for (bool last = false; !last;) {
        QueuedBatch *queued = g_async_queue_pop(drainer->full);
        last = queued->last;
        handle(queued->batch, queued->until_ns, user);
        atomic_fetch_sub(&drainer->queued_bytes, batch_size_bytes(queued->batch));
        if (g_async_queue_length(drainer->spare) < MAX_SPARE_BATCHES) {
            batch_reset(queued->batch);
            g_async_queue_push(drainer->spare, queued);
        } else {
            queued_batch_free(queued);
        }
    }
}

void drainer_stop(Drainer *drainer)
{
    atomic_store(&drainer->stopping, true);
    sampler_interrupt(drainer->sampler);
    g_thread_join(drainer->thread);
}

void drainer_free(Drainer *drainer)
{
    g_async_queue_unref(drainer->full);
    g_async_queue_unref(drainer->spare);
    g_free(drainer);
}

#include "drainer.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "drilltop/base/error.h"

/* Short enough that a process is still there to be read when its first sample is handled. */
#define DRAIN_EVERY_NS (100 * NS_PER_MS)
/* On an idle machine the wake-ups are most of the cost. A ring that fills up still wakes us. */
#define QUIET_DRAIN_EVERY_NS (250 * NS_PER_MS)
#define QUIET_BATCH_BYTES ((size_t)256 << 10)
#define QUIET_AFTER_BATCHES 20

/* The queue holds about a second of the worst case, which is several of the usual. */
#define MIN_QUEUED_BYTES ((uint64_t)32 << 20)
#define MAX_QUEUED_BYTES ((uint64_t)512 << 20)
#define MAX_SPARE_BATCHES 2
#define DRAIN_NICENESS (-10)

typedef struct {
    Batch *batch;
    uint64_t until_ns;
    bool last;
} Parcel;

struct Drainer {
    Sampler *sampler;
    GThread *thread;
    int stop_fd;
    atomic_bool stopping;
    GAsyncQueue *full;
    GAsyncQueue *spare;
    size_t limit_bytes;
    atomic_size_t queued_bytes;
};

static void parcel_free(void *element)
{
    Parcel *parcel = element;
    batch_free(parcel->batch);
    g_free(parcel);
}

static Parcel *take_spare(Drainer *drainer)
{
    Parcel *parcel = g_async_queue_try_pop(drainer->spare);
    if (parcel == NULL) {
        parcel = g_new0(Parcel, 1);
        parcel->batch = batch_new();
    }
    return parcel;
}

static void *run(void *user)
{
    Drainer *drainer = user;
    /* The busiest moments are the ones wanted. Without privilege this fails, and no harm done. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), DRAIN_NICENESS);
    uint64_t quiet_batches = 0;
    for (bool last = false; !last;) {
        sampler_wait(drainer->sampler, drainer->stop_fd,
                     quiet_batches >= QUIET_AFTER_BATCHES ? QUIET_DRAIN_EVERY_NS : DRAIN_EVERY_NS);
        last = atomic_load(&drainer->stopping);
        const size_t queued_bytes = atomic_load(&drainer->queued_bytes);
        Parcel *parcel = take_spare(drainer);
        parcel->until_ns =
            sampler_drain(drainer->sampler, parcel->batch,
                          drainer->limit_bytes - MIN(queued_bytes, drainer->limit_bytes));
        parcel->last = last;
        quiet_batches = batch_size_bytes(parcel->batch) < QUIET_BATCH_BYTES ? quiet_batches + 1 : 0;
        atomic_fetch_add(&drainer->queued_bytes, batch_size_bytes(parcel->batch));
        g_async_queue_push(drainer->full, parcel);
    }
    return NULL;
}

Drainer *drainer_start(Sampler *sampler, GError **error)
{
    const int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd < 0) {
        error_set_errno(error, errno, "cannot start sampling");
        return NULL;
    }
    const uint64_t peak_bytes = sampler_peak_bytes_per_s(sampler);
    Drainer *drainer = g_new0(Drainer, 1);
    drainer->sampler = sampler;
    drainer->stop_fd = stop_fd;
    drainer->full = g_async_queue_new_full(parcel_free);
    drainer->spare = g_async_queue_new_full(parcel_free);
    drainer->limit_bytes = CLAMP(peak_bytes, MIN_QUEUED_BYTES, MAX_QUEUED_BYTES);
    drainer->thread = g_thread_new("drilltop-drain", run, drainer);
    return drainer;
}

void drainer_consume(Drainer *drainer, BatchHandler handle, void *user)
{
    for (bool last = false; !last;) {
        Parcel *parcel = g_async_queue_pop(drainer->full);
        last = parcel->last;
        handle(parcel->batch, parcel->until_ns, user);
        atomic_fetch_sub(&drainer->queued_bytes, batch_size_bytes(parcel->batch));
        if (g_async_queue_length(drainer->spare) < MAX_SPARE_BATCHES) {
            batch_reset(parcel->batch);
            g_async_queue_push(drainer->spare, parcel);
        } else {
            parcel_free(parcel);
        }
    }
}

void drainer_stop(Drainer *drainer)
{
    atomic_store(&drainer->stopping, true);
    eventfd_write(drainer->stop_fd, 1);
    g_thread_join(drainer->thread);
}

void drainer_free(Drainer *drainer)
{
    g_async_queue_unref(drainer->full);
    g_async_queue_unref(drainer->spare);
    close(drainer->stop_fd);
    g_free(drainer);
}

/*
 * Linked with drilltop's own main(), this stands in for the kernel of a machine with many busy
 * CPUs. Each CPU that /sys lists but the machine lacks gets rings in ordinary memory. A thread
 * named "kernel" writes to their `cpu` rings at the stream's rate: recent samples, stack dumps and
 * all, that the real CPUs took of the processes in $LOAD_PIDS. All that reads the rings is the real
 * code.
 *
 * At the end it prints the samples that it wrote, those that found no room, and the rings' bytes.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sampler/rings/ring_sizes.h"

#define MODEL_RATE_HZ 2000
#define MODEL_RING_BYTES ((size_t)16 << 20)
#define MAX_MODELS 2048
#define STEP_NS (2 * NS_PER_MS)
/* A kernel would not make up in a burst for time that was taken from it. */
#define LONGEST_STEP_NS (50 * NS_PER_MS)
#define KERNEL_NICENESS (-10)

/* The fields that every sample of drilltop's starts with. */
typedef struct {
    struct perf_event_header header;
    uint64_t ip;
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    uint64_t cpu;
} SampleStart;

/* A real record. Like the kernel, its copies leave the unused part of the stack dump unwritten. */
typedef struct {
    size_t unused_from;
    size_t unused_to;
    union {
        SampleStart start;
        uint8_t bytes[RECORD_MAX_BYTES];
    };
} Model;

static struct {
    GPtrArray *fed;     /* the simulated CPUs' rings for `cpu` */
    GPtrArray *sources; /* real rings, which give the models */
    PerfStream stream;
    GStrv pids;
    Model *models;
    uint64_t model_count;
    uint64_t written;
    uint64_t lost;
    uint64_t ring_bytes;
    GThread *thread;
    atomic_bool stopping;
} kernel;

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-identifier-naming): ld's --wrap */
typeof(ring_new) __real_ring_new, __wrap_ring_new;
typeof(ring_connect) __real_ring_connect, __wrap_ring_connect;
typeof(rings_map) __real_rings_map, __wrap_rings_map;
typeof(sampler_stop) __real_sampler_stop, __wrap_sampler_stop;

static bool is_simulated(uint32_t cpu)
{
    return cpu >= (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}

Ring *__wrap_ring_new(const PerfStream *stream, uint32_t cpu, size_t size_bytes)
{
    if (!is_simulated(cpu))
        return __real_ring_new(stream, cpu, size_bytes);
    const size_t page_bytes = (size_t)getpagesize();
    Ring *ring = __real_ring_new(stream, 0, page_bytes);
    g_assert(ring != NULL);
    munmap(ring->control, 2 * page_bytes);
    close(ring->fd);
    ring->cpu = cpu;
    ring->fd = eventfd(0, EFD_CLOEXEC);
    ring->size_bytes = size_bytes;
    ring->control = mmap(NULL, page_bytes + size_bytes, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert(ring->fd >= 0 && ring->control != MAP_FAILED);
    ring->control->data_offset = page_bytes;
    return ring;
}

int __wrap_ring_connect(Ring *ring, Target target, bool from_exec)
{
    if (ring->cpu < kernel.sources->len)
        return __real_ring_connect(ring, target, from_exec);
    errno = ENODEV;
    return -1;
}

static void copy_ring(const Ring *ring, uint64_t position, uint8_t *bytes, size_t size_bytes,
                      bool inwards)
{
    uint8_t *data = (uint8_t *)ring->control + ring->control->data_offset;
    while (size_bytes > 0) {
        const size_t offset = position % ring->size_bytes;
        const size_t part_bytes = MIN(size_bytes, ring->size_bytes - offset);
        memcpy(inwards ? data + offset : bytes, inwards ? bytes : data + offset, part_bytes);
        position += part_bytes;
        bytes += part_bytes;
        size_bytes -= part_bytes;
    }
}

static void consider(const Ring *source, uint64_t position, const SampleStart *start)
{
    char pid[16];
    g_snprintf(pid, sizeof pid, "%u", start->pid);
    if (start->header.type != PERF_RECORD_SAMPLE ||
        !g_strv_contains((const char *const *)kernel.pids, pid))
        return;
    Model *model = &kernel.models[kernel.model_count++ % MAX_MODELS];
    copy_ring(source, position, model->bytes, start->header.size, false);
    Record record;
    const bool decoded =
        record_decode(&kernel.stream.source.attr, model->bytes, start->header.size, &record);
    g_assert(decoded && record.sample.stack != NULL);
    const size_t stack_at = (size_t)(record.sample.stack - model->bytes);
    uint64_t reserved_bytes;
    memcpy(&reserved_bytes, record.sample.stack - sizeof reserved_bytes, sizeof reserved_bytes);
    model->unused_from = stack_at + record.sample.stack_bytes;
    model->unused_to = stack_at + reserved_bytes;
}

static void take_models(const Ring *source)
{
    const uint64_t head = __atomic_load_n(&source->control->data_head, __ATOMIC_ACQUIRE);
    SampleStart start;
    for (uint64_t tail = source->control->data_tail; tail < head; tail += start.header.size) {
        copy_ring(source, tail, (uint8_t *)&start, sizeof start, false);
        consider(source, tail, &start);
    }
    __atomic_store_n(&source->control->data_tail, head, __ATOMIC_RELEASE);
}

static void write_sample(const Ring *ring)
{
    Model *model = &kernel.models[g_random_int() % MIN(kernel.model_count, MAX_MODELS)];
    const size_t size_bytes = model->start.header.size;
    const uint64_t head = ring->control->data_head;
    if (head + size_bytes - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE) >
        ring->size_bytes) {
        kernel.lost++;
        return;
    }
    model->start.time_ns = clock_now_ns();
    model->start.cpu = ring->cpu;
    copy_ring(ring, head, model->bytes, model->unused_from, true);
    copy_ring(ring, head + model->unused_to, model->bytes + model->unused_to,
              size_bytes - model->unused_to, true);
    __atomic_store_n(&ring->control->data_head, head + size_bytes, __ATOMIC_RELEASE);
    kernel.written++;
    const size_t quarter_bytes = ring->size_bytes / 4;
    if ((head + size_bytes) / quarter_bytes != head / quarter_bytes)
        eventfd_write(ring->fd, 1);
}

static void *run_kernel(void *user G_GNUC_UNUSED)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), KERNEL_NICENESS);
    const uint64_t rate_hz = ((const Ring *)kernel.fed->pdata[0])->stream->rate_hz;
    const uint64_t period_ns = NS_PER_S / rate_hz / kernel.fed->len;
    uint64_t due_ns = clock_now_ns();
    for (uint64_t turn = 0; !atomic_load(&kernel.stopping); g_usleep(STEP_NS / NS_PER_US)) {
        for (guint i = 0; i < kernel.sources->len; i++)
            take_models(kernel.sources->pdata[i]);
        const uint64_t now_ns = clock_now_ns();
        for (due_ns = MAX(due_ns, now_ns - LONGEST_STEP_NS); due_ns < now_ns; due_ns += period_ns)
            if (kernel.model_count > 0)
                write_sample(kernel.fed->pdata[turn++ % kernel.fed->len]);
    }
    return NULL;
}

static void open_sources(const PerfStream *stream)
{
    kernel.stream = *stream;
    kernel.stream.jittered = false; /* only a sampler gives a ring its jitter */
    kernel.stream.source.attr.sample_period =
        stream->source.attr.sample_period * stream->rate_hz / MODEL_RATE_HZ;
    kernel.sources = g_ptr_array_new();
    for (uint32_t cpu = 0; !is_simulated(cpu); cpu++) {
        Ring *source = __real_ring_new(&kernel.stream, cpu, MODEL_RING_BYTES);
        const bool opened = source != NULL && __real_ring_connect(source, TARGET_CPU, false) >= 0;
        g_assert(opened);
        g_ptr_array_add(kernel.sources, source);
    }
}

GPtrArray *__wrap_rings_map(GArray *streams, bool per_task, const Notifier *notifier,
                            GError **error)
{
    GPtrArray *rings = __real_rings_map(streams, per_task, notifier, error);
    g_assert(rings != NULL && g_getenv("LOAD_PIDS") != NULL);
    kernel.fed = g_ptr_array_new();
    for (guint i = 0; i < rings->len; i++) {
        Ring *ring = rings->pdata[i];
        kernel.ring_bytes += ring->size_bytes;
        if (ring->stream->source.profile != 0 || !is_simulated(ring->cpu))
            continue;
        memset((uint8_t *)ring->control + ring->control->data_offset, 0, ring->size_bytes);
        g_ptr_array_add(kernel.fed, ring);
    }
    g_assert(kernel.fed->len > 0);
    kernel.pids = g_strsplit(g_getenv("LOAD_PIDS"), " ", -1);
    kernel.models = g_new(Model, MAX_MODELS);
    open_sources(((const Ring *)kernel.fed->pdata[0])->stream);
    kernel.thread = g_thread_new("kernel", run_kernel, NULL);
    return rings;
}

void __wrap_sampler_stop(Sampler *sampler)
{
    if (!atomic_exchange(&kernel.stopping, true)) {
        g_thread_join(kernel.thread);
        printf("%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT "\n",
               kernel.written, kernel.lost, kernel.ring_bytes);
    }
    __real_sampler_stop(sampler);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,readability-identifier-naming) */

#include "heap.h"

#include <math.h>
#include <poll.h>

#include "drilltop/base/lock.h"
#include "drilltop/model/heap.h"
#include "drilltop/preload/heap_ring.h"
#include "process.h"

/* The fastest programs fill a ring in about the longest pause. */
#define SHORTEST_PAUSE_MS 2
#define LONGEST_PAUSE_MS 16
/* A slice ends with each polling interval, or after this long. */
#define LONGEST_SLICE_NS (1100 * NS_PER_MS)
/* Samples of a process that has ended may still be on their way. */
#define LINGER_NS (3 * NS_PER_S)

static const Metric LIVE = {"heap.live", "Live heap", PROFILE_HEAP_PEAK, UNIT_BYTES};
static const Metric ALLOCATED = {"heap.allocated", "Heap allocated", PROFILE_HEAP_ALLOCATED,
                                 UNIT_BYTES_PER_SECOND};
static const Metric ALLOCATIONS = {"heap.allocations", "Allocations", PROFILE_HEAP_ALLOCATIONS,
                                   UNIT_PER_SECOND};

struct Heap {
    GThread *thread;
    _Atomic bool stopping;

    GMutex lock; /* for all below */
    HeapContext context;
    GPtrArray *processes; /* with those that ended less than LINGER_NS ago */
    GPtrArray *busy;
    uint64_t read_ns;
    uint64_t most_waiting; /* in one ring, since the thread last looked */
    bool any_attached;
    bool stopped;
};

Heap *heap_new(Registry *registry, const char *program, char ***environment, GError **error)
{
    const PreloadOptions options = {"heap", HEAP_VARIABLE, sizeof(HeapRing), registry};
    PreloadServer *server = server_new(&options, program, environment, error);
    if (server == NULL)
        return NULL;
    Heap *heap = g_new0(Heap, 1);
    g_mutex_init(&heap->lock);
    heap->context.server = server;
    heap->processes = g_ptr_array_new_with_free_func((GDestroyNotify)heap_process_free);
    heap->busy = g_ptr_array_new();
    return heap;
}

/* The peak is over all processes, so their events are merged by time. */
static void read_in_order(GPtrArray *busy)
{
    for (;;) {
        HeapProcess *first = NULL;
        uint64_t first_ns = UINT64_MAX;
        uint64_t second_ns = UINT64_MAX;
        for (guint i = 0; i < busy->len; i++) {
            const uint64_t next_ns = heap_process_next_ns(busy->pdata[i]);
            second_ns = MIN(second_ns, MAX(first_ns, next_ns));
            if (next_ns < first_ns) {
                first = busy->pdata[i];
                first_ns = next_ns;
            }
        }
        if (first == NULL)
            return;
        heap_process_read(first, second_ns);
    }
}

static void read_round(Heap *heap, uint64_t now_ns)
{
    server_update(heap->context.server, heap->context.frames->sink);
    g_ptr_array_set_size(heap->busy, 0);
    PreloadClient *client;
    for (uint32_t i = 0; (client = server_client(heap->context.server, i)) != NULL; i++) {
        if (client->user == NULL) {
            client->user = heap_process_new(&heap->context, client);
            g_ptr_array_add(heap->processes, client->user);
            heap->any_attached = true;
        }
        if (heap_process_has_ended(client->user))
            continue;
        const uint64_t waiting = heap_process_begin_round(client->user, now_ns);
        heap->most_waiting = MAX(heap->most_waiting, waiting);
        if (waiting > 0 || client->state != CLIENT_RUNS)
            g_ptr_array_add(heap->busy, client->user);
    }
    read_in_order(heap->busy);
    heap->read_ns = now_ns;
}

static void close_slice(Heap *heap, uint64_t end_ns)
{
    aggregator_close_slice(heap->context.aggregator, end_ns);
    frames_advance(heap->context.frames, end_ns);
    /* Tasks borrow their client's strings, so it stays until its last samples are written. */
    PreloadClient *client;
    for (uint32_t i = 0; (client = server_client(heap->context.server, i)) != NULL;) {
        if (heap_process_has_ended(client->user)) {
            server_remove_client(heap->context.server, client);
        } else {
            heap_process_tidy(client->user);
            i++;
        }
    }
    for (guint i = heap->processes->len; i-- > 0;) {
        const HeapProcess *process = heap->processes->pdata[i];
        if (heap_process_has_ended(process) && heap_process_latest_ns(process) + LINGER_NS < end_ns)
            g_ptr_array_remove_index(heap->processes, i);
    }
}

/* Returns how long to pause. */
static int work(Heap *heap, int pause_ms)
{
    LOCK_SCOPE(&heap->lock);
    const uint64_t now_ns = clock_now_ns();
    read_round(heap, now_ns);
    if (now_ns > aggregator_slice_start_ns(heap->context.aggregator) + LONGEST_SLICE_NS)
        close_slice(heap, now_ns);
    const uint64_t waiting = heap->most_waiting;
    heap->most_waiting = 0;
    return waiting > HEAP_RING_SLOTS / 4 ? SHORTEST_PAUSE_MS : MIN(pause_ms * 2, LONGEST_PAUSE_MS);
}

static void *run(void *user)
{
    Heap *heap = user;
    struct pollfd changes = {heap->context.server->epoll_fd, POLLIN, 0};
    for (int pause_ms = SHORTEST_PAUSE_MS; !heap->stopping; poll(&changes, 1, pause_ms))
        pause_ms = work(heap, pause_ms);
    return NULL;
}

void heap_start(Heap *heap, Writer *writer, Namer *namer, uint64_t start_ns)
{
    LOCK_SCOPE(&heap->lock);
    HeapContext *context = &heap->context;
    context->frames = frames_new(writer, namer, FRAMES_ANYWHERE);
    context->aggregator = aggregator_new(context->frames, start_ns);
    context->freed = freed_blocks_new();
    heap->thread = g_thread_new("drilltop-heap", run, heap);
}

void heap_poll(TimeRange interval, GArray *readings, void *user)
{
    Heap *heap = user;
    LOCK_SCOPE(&heap->lock);
    if (!heap->stopped) {
        read_round(heap, interval.to_ns);
        close_slice(heap, interval.to_ns);
    }
    const HeapTotals totals = aggregator_take_totals(heap->context.aggregator);
    if (!heap->any_attached)
        return;
    const double per_s =
        totals.incomplete ? NAN : (double)NS_PER_S / (double)range_length_ns(interval);
    const Reading values[] = {
        {&LIVE, totals.incomplete ? NAN : (double)totals.highest_bytes},
        {&ALLOCATED, (double)totals.allocated_bytes * per_s},
        {&ALLOCATIONS, (double)totals.allocations * per_s},
    };
    g_array_append_vals(readings, values, G_N_ELEMENTS(values));
}

static void end_running_processes(Heap *heap)
{
    PreloadClient *client;
    for (uint32_t i = 0; (client = server_client(heap->context.server, i)) != NULL; i++) {
        if (heap_process_has_ended(client->user))
            continue;
        heap_process_end(client->user, RELEASE_STILL_LIVE);
        sink_inform(heap->context.frames->sink,
                    "%s still ran when the recording ended, so its leaks are unknown; "
                    "heap.live has what it held then.",
                    client->name);
    }
}

void heap_stop(Heap *heap)
{
    if (heap->thread == NULL)
        return;
    heap->stopping = true;
    g_thread_join(g_steal_pointer(&heap->thread));

    g_mutex_lock(&heap->lock);
    const uint64_t now_ns = clock_now_ns();
    read_round(heap, now_ns);
    end_running_processes(heap);
    close_slice(heap, now_ns);
    server_check_attached(heap->context.server, heap->context.frames->sink);
    g_clear_pointer(&heap->context.server, server_free);
    heap->stopped = true;
    g_mutex_unlock(&heap->lock);
    g_clear_pointer(&heap->context.frames, frames_free);
}

void heap_free(Heap *heap)
{
    heap_stop(heap);
    g_clear_pointer(&heap->context.server, server_free);
    g_clear_pointer(&heap->context.aggregator, aggregator_free);
    g_clear_pointer(&heap->context.freed, freed_blocks_free);
    g_ptr_array_unref(heap->processes);
    g_ptr_array_unref(heap->busy);
    g_mutex_clear(&heap->lock);
    g_free(heap);
}

bool heap_find_allocator(Heap *heap, int32_t pid, uint64_t time_ns, uint64_t address,
                         Location *allocator)
{
    LOCK_SCOPE(&heap->lock);
    if (heap->context.aggregator == NULL)
        return false;
    if (time_ns > heap->read_ns)
        read_round(heap, clock_now_ns());
    uint32_t site = 0;
    bool found = false;
    for (guint i = heap->processes->len; i-- > 0 && !found;)
        found = heap_process_find_block(heap->processes->pdata[i], pid, time_ns, address, &site);
    if (!found && !freed_blocks_find(heap->context.freed, pid, time_ns, address, &site))
        return false;
    const CodeFrame frame = frames_get(heap->context.frames, site);
    *allocator = (Location){image_module(frame.image), frame.address};
    return true;
}

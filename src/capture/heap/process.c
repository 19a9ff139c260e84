#include "process.h"

#include "blocks.h"
#include "drilltop/base/idmap.h"
#include "drilltop/preload/heap_ring.h"

#define MAX_BLOCK_BYTES (UINT64_C(1) << 47)
#define MAX_LIVE_BLOCKS (1U << 28)
/* When traces take more memory than this, they are forgotten; see heap_process_tidy(). */
#define TRACE_BUDGET_BYTES (UINT64_C(48) << 20)
#define TRACE_OVERHEAD_BYTES 128
#define THREAD_SLOTS 256
#define PREFETCH_SLOTS 16
#define SLOTS_PER_RELEASE 8192

G_STATIC_ASSERT(HEAP_MAX_DEPTH <= STACK_MAX_DEPTH);

typedef struct {
    uint64_t hash;
    Trace *trace;
} KnownTrace;

struct HeapProcess {
    const HeapContext *context;
    PreloadClient *client; /* NULL once it has ended */
    HeapRing *ring;
    int32_t pid;
    uint64_t tail;
    uint64_t head;   /* where this round stops */
    uint64_t now_ns; /* of this round: no event is later */
    uint64_t latest_ns;
    uint64_t lost_events;
    bool bypass_reported;

    Blocks blocks;
    uint64_t last_allocated[THREAD_SLOTS]; /* by tid; 0 once that thread has freed anything */

    GHashTable *threads; /* by tid */
    GArray *traces;      /* of KnownTrace */
    IdMap trace_ids;
    uint64_t trace_bytes;
    uint64_t salt;
    bool salt_changed;
};

HeapProcess *heap_process_new(const HeapContext *context, PreloadClient *client)
{
    HeapProcess *process = g_new0(HeapProcess, 1);
    process->context = context;
    process->client = client;
    process->ring = (HeapRing *)client->shared->body;
    process->pid = client->pid;
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release);
    process->traces = g_array_new(false, false, sizeof(KnownTrace));
    return process;
}

void heap_process_free(HeapProcess *process)
{
    blocks_clear(&process->blocks);
    g_hash_table_unref(process->threads);
    g_array_unref(process->traces);
    g_free(process);
}

static void remember_trace(HeapProcess *process, KnownTrace known)
{
    g_array_append_val(process->traces, known);
    idmap_intern(&process->trace_ids, known.hash, 0, process->traces->len);
    process->trace_bytes += TRACE_OVERHEAD_BYTES + known.trace->depth * sizeof(uint32_t);
}

/* A cohort keeps its own trace alive. */
static void forget_traces(HeapProcess *process, uint64_t salt_to_keep)
{
    g_autoptr(GArray) traces = process->traces;
    process->traces = g_array_new(false, false, sizeof(KnownTrace));
    process->trace_bytes = 0;
    idmap_clear(&process->trace_ids);
    g_hash_table_remove_all(process->threads);
    for (guint i = 0; i < traces->len; i++) {
        const KnownTrace known = g_array_index(traces, KnownTrace, i);
        if (known.trace->salt == salt_to_keep)
            remember_trace(process, known);
        else
            trace_unref(known.trace);
    }
}

/*
 * Bounds the memory for traces. A new salt makes the library send every trace again. Events with
 * the old salt may still be in the ring, so the old traces are forgotten a slice later.
 */
void heap_process_tidy(HeapProcess *process)
{
    if (process->salt_changed) {
        forget_traces(process, process->salt);
        process->salt_changed = false;
    } else if (process->trace_bytes > TRACE_BUDGET_BYTES) {
        atomic_store(&process->ring->salt, ++process->salt);
        process->salt_changed = true;
    }
}

static HeapThread *find_thread(HeapProcess *process, uint32_t tid, const char *name)
{
    HeapThread *thread = g_hash_table_lookup(process->threads, GUINT_TO_POINTER(tid));
    if (thread == NULL || strncmp(thread->name, name, SHARED_NAME_BYTES) != 0) {
        thread = g_rc_box_new0(HeapThread);
        memcpy(thread->name, name, strnlen(name, SHARED_NAME_BYTES));
        thread->task =
            server_new_task(process->context->server, process->client, (int32_t)tid, thread->name);
        g_hash_table_insert(process->threads, GUINT_TO_POINTER(tid), thread);
    }
    return thread;
}

/* The trace's frames are in the slots from the tail on. */
static Trace *add_trace(HeapProcess *process, uint32_t tid, const HeapPayload *payload)
{
    const uint32_t depth = payload->trace.depth;
    Trace *trace = g_rc_box_alloc0(sizeof(Trace) + MAX(depth, 1) * sizeof(uint32_t));
    trace->thread = g_rc_box_acquire(find_thread(process, tid, payload->trace.thread_name));
    trace->salt = process->salt;
    trace->flags = payload->trace.flags | (depth == 0 ? TRACE_TRUNCATED : 0U);
    trace->depth = depth;
    for (uint32_t i = 0; i < depth; i++) {
        const HeapSlot *slot =
            heap_ring_slot(process->ring, process->tail + i / HEAP_CODES_PER_SLOT);
        trace->frames[i] = frames_find(process->context->frames, process->client,
                                       slot->payload.codes[i % HEAP_CODES_PER_SLOT]);
    }
    remember_trace(process, (KnownTrace){payload->trace.hash, trace});
    return trace;
}

static void read_trace(HeapProcess *process, uint32_t tid, const HeapPayload *payload)
{
    const uint32_t depth = payload->trace.depth;
    if (depth > HEAP_MAX_DEPTH || heap_trace_slots(depth) - 1 > process->head - process->tail)
        return;
    if (idmap_find(&process->trace_ids, payload->trace.hash, 0) == 0)
        add_trace(process, tid, payload);
    process->tail += heap_trace_slots(depth) - 1;
}

/* If the trace was forgotten too soon, the event still counts, with a truncated stack. */
static inline Trace *find_trace(HeapProcess *process, uint32_t tid, uint64_t hash)
{
    const uint32_t id = idmap_find(&process->trace_ids, hash, 0);
    return id != 0 ? g_array_index(process->traces, KnownTrace, id - 1).trace
                   : add_trace(process, tid, &(HeapPayload){.trace.hash = hash});
}

/* An unknown block was inherited through a fork, or its allocation bypassed the library. */
static inline void release(HeapProcess *process, uint64_t address, Release how)
{
    HeapBlock block;
    if (!blocks_take(&process->blocks, address, &block))
        return;
    freed_blocks_add(process->context->freed,
                     &(FreedBlock){address, block.size_bytes, block.born_ns, process->latest_ns,
                                   process->pid, block.cohort->trace->frames[0]});
    aggregator_release(process->context->aggregator, block.cohort, block.size_bytes, how);
}

static inline void allocate(HeapProcess *process, uint32_t tid, const HeapPayload *payload)
{
    HeapAggregator *aggregator = process->context->aggregator;
    HeapBlock block = {payload->block.address, payload->block.size_bytes, process->latest_ns};
    if (block.address == 0 || block.size_bytes > MAX_BLOCK_BYTES ||
        process->blocks.all.count >= MAX_LIVE_BLOCKS) {
        aggregator_add_lost(aggregator, 1);
        return;
    }
    /* If the address is taken, its free was not seen. */
    release(process, block.address, RELEASE_FREED);
    block.cohort = aggregator_allocate(aggregator, find_trace(process, tid, payload->block.trace),
                                       block.size_bytes, block.born_ns);
    blocks_add(&process->blocks, &block);
    process->last_allocated[tid % THREAD_SLOTS] = block.address;
}

static inline void handle(HeapProcess *process, uint32_t kind_and_tid, const HeapPayload *payload)
{
    const uint32_t kind = kind_and_tid & 0xff;
    const uint32_t tid = kind_and_tid >> 8;
    if (kind == HEAP_TRACE) {
        read_trace(process, tid, payload);
        return;
    }
    process->latest_ns = MIN(payload->block.time_ns, process->now_ns);
    if (kind == HEAP_ALLOCATE) {
        allocate(process, tid, payload);
    } else if (kind == HEAP_FREE) {
        uint64_t *last = &process->last_allocated[tid % THREAD_SLOTS];
        const uint64_t address = payload->block.address;
        release(process, address, address == *last ? RELEASE_TEMPORARY : RELEASE_FREED);
        *last = 0;
    }
}

static void warn_of_missing_events(HeapProcess *process)
{
    const HeapContext *context = process->context;
    const uint64_t lost_events = atomic_load(&process->ring->lost_events);
    if (lost_events > process->lost_events) {
        aggregator_add_lost(context->aggregator, lost_events - process->lost_events);
        process->lost_events = lost_events;
        sink_warn(context->frames->sink,
                  "drilltop was stopped or starved for seconds, so the command "
                  "went on without it: heap totals lack the lost events, and "
                  "blocks freed meanwhile show as live.");
    }
    if (process->bypass_reported || atomic_load(&process->ring->bypassed) == 0)
        return;
    process->bypass_reported = true;
    sink_warn(
        context->frames->sink,
        "%s defines malloc itself, so --heap sees only what that passes on. Link the allocator as "
        "a shared library, or build the program with the system's malloc.",
        process->client->name);
}

uint64_t heap_process_begin_round(HeapProcess *process, uint64_t now_ns)
{
    warn_of_missing_events(process);
    process->now_ns = now_ns;
    process->head =
        process->tail + MIN(atomic_load(&process->ring->head) - process->tail, HEAP_RING_SLOTS);
    return process->head - process->tail;
}

static inline bool is_written(const HeapSlot *slot, uint64_t position)
{
    return atomic_load_explicit(&slot->sequence, memory_order_acquire) == (uint32_t)(position + 1);
}

static inline uint64_t slot_time_ns(const HeapProcess *process, const HeapSlot *slot)
{
    return (slot->kind_and_tid & 0xff) == HEAP_TRACE
               ? 0
               : MIN(slot->payload.block.time_ns, process->now_ns);
}

uint64_t heap_process_next_ns(const HeapProcess *process)
{
    if (process->client == NULL)
        return UINT64_MAX;
    const bool runs = process->client->state == CLIENT_RUNS;
    if (process->tail == process->head) {
        const uint64_t exit_ns = atomic_load(&process->client->shared->exit_ns);
        return runs ? UINT64_MAX : MIN(MAX(process->latest_ns, exit_ns), process->now_ns);
    }
    const HeapSlot *slot = heap_ring_slot(process->ring, process->tail);
    if (is_written(slot, process->tail))
        return slot_time_ns(process, slot);
    return runs ? UINT64_MAX : 0;
}

void heap_process_read(HeapProcess *process, uint64_t until_ns)
{
    HeapRing *ring = process->ring;
    const ClientState state = process->client->state;
    if (process->tail == process->head && state != CLIENT_RUNS) {
        heap_process_end(process, state == CLIENT_ENDED ? RELEASE_LEAKED : RELEASE_FREED);
        return;
    }
    for (uint64_t count = 0; process->tail < process->head && count < SLOTS_PER_RELEASE; count++) {
        const HeapSlot *slot = heap_ring_slot(ring, process->tail);
        if (!is_written(slot, process->tail)) {
            /* A thread is writing it, or was when the process ended. */
            if (state == CLIENT_RUNS)
                process->head = process->tail;
            else
                process->tail++;
            continue;
        }
        if (count > 0 && slot_time_ns(process, slot) > until_ns)
            break;
        const uint32_t kind_and_tid = slot->kind_and_tid;
        const HeapPayload payload = slot->payload;
        atomic_signal_fence(memory_order_seq_cst); /* only the copies may be read from here on */
        if (++process->tail + PREFETCH_SLOTS < process->head)
            blocks_prefetch(
                &process->blocks,
                heap_ring_slot(ring, process->tail + PREFETCH_SLOTS)->payload.block.address);
        handle(process, kind_and_tid, &payload);
    }
    atomic_store_explicit(&ring->tail, process->tail, memory_order_release);
}

void heap_process_end(HeapProcess *process, Release how)
{
    const BlockTable *table = &process->blocks.all;
    for (size_t i = 0; i < table->capacity; i++) {
        HeapBlock *block = &table->slots[i];
        if (block->address == 0)
            continue;
        const Trace *trace = block->cohort->trace;
        aggregator_release(process->context->aggregator, block->cohort, block->size_bytes,
                           (trace->flags & TRACE_RUNTIME) != 0 ? RELEASE_FREED : how);
        block->site = trace->frames[0];
    }
    forget_traces(process, UINT64_MAX);
    process->latest_ns = process->now_ns;
    process->salt_changed = false;
    process->client = NULL;
    process->ring = NULL;
}

bool heap_process_has_ended(const HeapProcess *process)
{
    return process->client == NULL;
}

uint64_t heap_process_latest_ns(const HeapProcess *process)
{
    return process->latest_ns;
}

bool heap_process_find_block(const HeapProcess *process, int32_t pid, uint64_t time_ns,
                             uint64_t address, uint32_t *site)
{
    const bool ended = heap_process_has_ended(process);
    if (pid != process->pid || (ended && time_ns > process->latest_ns))
        return false;
    const HeapBlock *live = blocks_find_around(&process->blocks, address);
    if (live == NULL || live->born_ns > time_ns)
        return false;
    *site = ended ? live->site : live->cohort->trace->frames[0];
    return true;
}

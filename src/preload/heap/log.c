#include "log.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../link.h"
#include "runtime.h"

#define KNOWN_TRACES (1U << 17)
#define TRAIL_COUNT 64
#define FRESH_TICKS 1024
#define NAP_NS 200000
#define SUSPICION_NS UINT64_C(50000000)
#define PATIENCE_NS UINT64_C(3000000000)

typedef struct {
    _Atomic uint64_t abandoned_tail; /* plus one: nobody waits while the ring is stuck there */
    /* Hashes that drilltop has been told about. Forgetting one only means telling it again. */
    _Alignas(64) _Atomic uint64_t known[KNOWN_TRACES];
    /* Shared by thread id, since as thread-local data they would eat into every stack. */
    struct {
        _Alignas(64) atomic_flag taken;
        Trail trail;
    } trails[TRAIL_COUNT];
} Scratch;

static Link *_Atomic process_connection;

static THREAD_LOCAL struct {
    uint32_t generation;
    uint32_t tid;
    uint64_t time_ns;
    uint64_t time_ticks; /* when time_ns was read */
} thread;

typedef struct {
    Link *link;
    HeapRing *ring; /* NULL where nothing is recorded */
} Log;

static inline Log find_log(void)
{
    Link *link = atomic_load_explicit(&process_connection, memory_order_acquire);
    SharedHeader *shared = link != NULL ? link_shared(link) : NULL;
    if (shared == NULL)
        return (Log){0};
    if (thread.generation != link->generation) {
        thread.generation = link->generation;
        thread.tid = (uint32_t)link_thread_id();
    }
    return (Log){link, (HeapRing *)shared->body};
}

/* The processor's own counter, in steps of very roughly a nanosecond. */
static inline uint64_t read_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc() / 2;
#else
    uint64_t count;
    uint64_t frequency_hz;
    __asm__ volatile("mrs %0, cntvct_el0; mrs %1, cntfrq_el0" : "=r"(count), "=r"(frequency_hz));
    return count << __builtin_clz((uint32_t)frequency_hz | 1) >> 1;
#endif
}

/* The clock costs more than an allocation does, so a reading serves for about a microsecond. */
static inline uint64_t event_time_ns(void)
{
    const uint64_t ticks = read_ticks();
    if (ticks - thread.time_ticks > FRESH_TICKS) {
        thread.time_ticks = ticks;
        thread.time_ns = link_now_ns();
    }
    return thread.time_ns;
}

static inline Scratch *scratch_of(const Log *log)
{
    return (Scratch *)log->link->scratch;
}

/* A program that takes malloc's address has a PLT stub for it, which is no definition. */
static bool is_bypassed(void)
{
    Dl_info first;
    Dl_info own;
    const Elf64_Sym *symbol = NULL;
    dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &first, (void **)&symbol, RTLD_DL_SYMENT);
    return symbol != NULL && symbol->st_shndx != SHN_UNDEF &&
           dladdr(&process_connection, &own) != 0 && first.dli_fbase != own.dli_fbase;
}

void log_open(void)
{
    Link *link = link_open(HEAP_VARIABLE, sizeof(HeapRing), sizeof(Scratch));
    if (link == NULL)
        return;
    walk_prepare();
    atomic_store(&((HeapRing *)atomic_load(&link->shared)->body)->bypassed, is_bypassed());
    atomic_store(&process_connection, link);
}

/* Totals are exact because a thread waits; but not for a drilltop that is dead or stopped. */
__attribute__((noinline)) static bool wait_for_reader(const Log *log, uint64_t tail)
{
    _Atomic uint64_t *abandoned = &scratch_of(log)->abandoned_tail;
    const int errnum = errno;
    uint64_t waited_ns = 0;
    while (atomic_load(&log->ring->tail) == tail && atomic_load(abandoned) != tail + 1) {
        if (link_shared(log->link) == NULL || waited_ns > PATIENCE_NS ||
            (waited_ns > SUSPICION_NS && link_reader_seems_dead()))
            atomic_store(abandoned, tail + 1);
        /* A nap counts as short even where Ctrl-Z has stopped both sides for long. */
        const uint64_t before_ns = link_now_ns();
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
        const uint64_t nap_ns = link_now_ns() - before_ns;
        waited_ns += nap_ns < SUSPICION_NS ? nap_ns : SUSPICION_NS;
    }
    errno = errnum;
    return atomic_load(&log->ring->tail) != tail;
}

/* The first of `count` slots. Without room, the event is counted as lost. */
static inline Ticket reserve(const Log *log, uint32_t count)
{
    HeapRing *ring = log->ring;
    for (;;) {
        const uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
        uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
        if (head + count - tail <= HEAP_RING_SLOTS) {
            if (atomic_compare_exchange_weak(&ring->head, &head, head + count))
                return (Ticket){heap_ring_slot(ring, head), head};
        } else if (!wait_for_reader(log, tail)) {
            atomic_fetch_add(&ring->lost_events, 1);
            return (Ticket){0};
        }
    }
}

static inline void commit(Ticket ticket, HeapEventKind kind)
{
    ticket.slot->kind_and_tid = kind | thread.tid << 8;
    atomic_store_explicit(&ticket.slot->turn, (uint32_t)(ticket.position + 1),
                          memory_order_release);
}

typedef struct {
    const Log *log;
    uint64_t position;
    uint32_t depth;
    uint64_t callers[RUNTIME_MAX_CALLERS];
} TraceWriter;

static void put_frame(uint64_t address, uint32_t index, void *user)
{
    TraceWriter *writer = user;
    if (index >= writer->depth)
        return;
    if (index < RUNTIME_MAX_CALLERS)
        writer->callers[index] = address;
    heap_ring_slot(writer->log->ring, writer->position + 1 + index / HEAP_CODES_PER_SLOT)
        ->payload.codes[index % HEAP_CODES_PER_SLOT] = link_code(writer->log->link, address);
}

__attribute__((noinline)) static bool tell_trace(const Log *log, const Origin *origin, Walk walk)
{
    const Ticket ticket = reserve(log, heap_trace_slots(walk.depth));
    if (ticket.slot == NULL)
        return false;
    TraceWriter writer = {log, ticket.position, walk.depth, {0}};
    walk_visit(origin, put_frame, &writer);
    HeapPayload *payload = &ticket.slot->payload;
    payload->trace.hash = walk.hash;
    payload->trace.depth = walk.depth;
    payload->trace.flags = (walk.truncated ? TRACE_TRUNCATED : 0U) |
                           (runtime_owns_block(writer.callers) ? TRACE_RUNTIME : 0U);
    link_thread_name(payload->trace.thread_name);
    commit(ticket, HEAP_TRACE);
    return true;
}

static inline Walk hash_stack(const Log *log, const Origin *origin)
{
    const uint64_t salt = atomic_load_explicit(&log->ring->salt, memory_order_relaxed);
    const uint64_t seed = (uint64_t)thread.tid << 40 ^ salt << 24;
    __auto_type slot = &scratch_of(log)->trails[thread.tid % TRAIL_COUNT];
    if (atomic_flag_test_and_set_explicit(&slot->taken, memory_order_acquire))
        return walk_hash(origin, seed, NULL);
    const Walk walk = walk_hash(origin, seed, &slot->trail);
    atomic_flag_clear_explicit(&slot->taken, memory_order_release);
    return walk;
}

void log_allocation(const Origin *origin, const void *block, size_t size_bytes)
{
    const Log log = find_log();
    if (log.ring == NULL)
        return;
    const Walk walk = hash_stack(&log, origin);
    _Atomic uint64_t *known = &scratch_of(&log)->known[walk.hash % KNOWN_TRACES & ~1U];
    if (atomic_load(&known[0]) != walk.hash && atomic_load(&known[1]) != walk.hash) {
        if (!tell_trace(&log, origin, walk))
            return;
        atomic_store(&known[1], atomic_exchange(&known[0], walk.hash));
    }
    const Ticket ticket = reserve(&log, 1);
    if (ticket.slot == NULL)
        return;
    ticket.slot->payload =
        (HeapPayload){.block = {event_time_ns(), (uintptr_t)block, size_bytes, walk.hash}};
    commit(ticket, HEAP_ALLOCATE);
}

Ticket log_take_ticket(void)
{
    const Log log = find_log();
    return log.ring != NULL ? reserve(&log, 1) : (Ticket){0};
}

void log_free(Ticket ticket, const void *block)
{
    if (ticket.slot == NULL)
        return;
    ticket.slot->payload.block.time_ns = event_time_ns();
    ticket.slot->payload.block.address = (uintptr_t)block;
    commit(ticket, block != NULL ? HEAP_FREE : HEAP_NOTHING);
}

/* This sees glibc's own unloading too, such as of iconv's modules, which bypasses dlclose(). */
void log_loader_free(const void *block)
{
    Link *link = atomic_load(&process_connection);
    if (link != NULL && walk_notice_unload(block))
        link_forget_modules(link);
}

#include "log.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../connection.h"
#include "runtime.h"

#define KNOWN_TRACES (1U << 17)
#define LAST_STACK_COUNT 64
#define CLOCK_REUSE_TICKS 1024
#define SLEEP_NS 200000
#define CHECK_READER_AFTER_NS UINT64_C(50000000)
#define TIMEOUT_NS UINT64_C(3000000000)

typedef struct {
    _Atomic uint64_t abandoned_tail; /* plus one; while the tail stays there, no thread waits */
    /* Hashes of the stacks that were sent. If one is evicted, its stack is just sent again. */
    _Alignas(64) _Atomic uint64_t known[KNOWN_TRACES];
    /* Indexed by thread id. Thread-local data would take space from every thread's stack. */
    struct {
        _Alignas(64) atomic_flag taken;
        LastStack last_stack;
    } last_stacks[LAST_STACK_COUNT];
} HeapScratch;

static Connection *_Atomic process_connection;

static THREAD_LOCAL struct {
    uint32_t generation;
    uint32_t tid;
    uint64_t time_ns;
    uint64_t time_ticks; /* when time_ns was read */
} thread;

typedef struct {
    Connection *connection;
    HeapRing *ring; /* NULL where nothing is recorded */
} HeapLog;

static inline HeapLog find_log(void)
{
    Connection *connection = atomic_load_explicit(&process_connection, memory_order_acquire);
    SharedHeader *shared = connection != NULL ? connection_shared(connection) : NULL;
    if (shared == NULL)
        return (HeapLog){0};
    if (thread.generation != connection->generation) {
        thread.generation = connection->generation;
        thread.tid = (uint32_t)current_thread_id();
    }
    return (HeapLog){connection, (HeapRing *)shared->body};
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
    if (ticks - thread.time_ticks > CLOCK_REUSE_TICKS) {
        thread.time_ticks = ticks;
        thread.time_ns = monotonic_now_ns();
    }
    return thread.time_ns;
}

static inline HeapScratch *scratch_of(const HeapLog *log)
{
    return (HeapScratch *)log->connection->scratch;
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
    Connection *connection = connection_open(HEAP_VARIABLE, sizeof(HeapRing), sizeof(HeapScratch));
    if (connection == NULL)
        return;
    walk_prepare();
    atomic_store(&((HeapRing *)atomic_load(&connection->shared)->body)->bypassed, is_bypassed());
    atomic_store(&process_connection, connection);
}

/* Waits for room so that totals stay exact, but gives up if drilltop is dead or stopped. */
__attribute__((noinline)) static bool wait_for_reader(const HeapLog *log, uint64_t tail)
{
    _Atomic uint64_t *abandoned = &scratch_of(log)->abandoned_tail;
    const int errnum = errno;
    uint64_t waited_ns = 0;
    while (atomic_load(&log->ring->tail) == tail && atomic_load(abandoned) != tail + 1) {
        if (connection_shared(log->connection) == NULL || waited_ns > TIMEOUT_NS ||
            (waited_ns > CHECK_READER_AFTER_NS && connection_reader_seems_dead()))
            atomic_store(abandoned, tail + 1);
        /* One sleep counts for a limited time, because Ctrl-Z may have stopped both processes. */
        const uint64_t before_ns = monotonic_now_ns();
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
        const uint64_t slept_ns = monotonic_now_ns() - before_ns;
        waited_ns += slept_ns < CHECK_READER_AFTER_NS ? slept_ns : CHECK_READER_AFTER_NS;
    }
    errno = errnum;
    return atomic_load(&log->ring->tail) != tail;
}

/* The first of `count` slots. Without room, the event is counted as lost. */
static inline Reservation reserve(const HeapLog *log, uint32_t count)
{
    HeapRing *ring = log->ring;
    for (;;) {
        const uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
        uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
        if (head + count - tail <= HEAP_RING_SLOTS) {
            if (atomic_compare_exchange_weak(&ring->head, &head, head + count))
                return (Reservation){heap_ring_slot(ring, head), head};
        } else if (!wait_for_reader(log, tail)) {
            atomic_fetch_add(&ring->lost_events, 1);
            return (Reservation){0};
        }
    }
}

static inline void commit(Reservation reservation, HeapEventKind kind)
{
    reservation.slot->kind_and_tid = kind | thread.tid << 8;
    atomic_store_explicit(&reservation.slot->sequence, (uint32_t)(reservation.position + 1),
                          memory_order_release);
}

typedef struct {
    const HeapLog *log;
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
        ->payload.codes[index % HEAP_CODES_PER_SLOT] =
        modules_encode_address(writer->log->connection, address);
}

__attribute__((noinline)) static bool send_trace(const HeapLog *log, const StartFrame *start_frame,
                                                 StackHash walk)
{
    const Reservation reservation = reserve(log, heap_trace_slots(walk.depth));
    if (reservation.slot == NULL)
        return false;
    TraceWriter writer = {log, reservation.position, walk.depth, {0}};
    walk_visit(start_frame, put_frame, &writer);
    HeapPayload *payload = &reservation.slot->payload;
    payload->trace.hash = walk.hash;
    payload->trace.depth = walk.depth;
    payload->trace.flags = (walk.truncated ? TRACE_TRUNCATED : 0U) |
                           (runtime_owns_block(writer.callers) ? TRACE_RUNTIME : 0U);
    current_thread_name(payload->trace.thread_name);
    commit(reservation, HEAP_TRACE);
    return true;
}

static inline StackHash hash_stack(const HeapLog *log, const StartFrame *start_frame)
{
    const uint64_t salt = atomic_load_explicit(&log->ring->salt, memory_order_relaxed);
    const uint64_t seed = (uint64_t)thread.tid << 40 ^ salt << 24;
    __auto_type slot = &scratch_of(log)->last_stacks[thread.tid % LAST_STACK_COUNT];
    if (atomic_flag_test_and_set_explicit(&slot->taken, memory_order_acquire))
        return walk_hash(start_frame, seed, NULL);
    const StackHash walk = walk_hash(start_frame, seed, &slot->last_stack);
    atomic_flag_clear_explicit(&slot->taken, memory_order_release);
    return walk;
}

void log_allocation(const StartFrame *start_frame, const void *block, size_t size_bytes)
{
    const HeapLog log = find_log();
    if (log.ring == NULL)
        return;
    const StackHash walk = hash_stack(&log, start_frame);
    _Atomic uint64_t *known = &scratch_of(&log)->known[walk.hash % KNOWN_TRACES & ~1U];
    if (atomic_load(&known[0]) != walk.hash && atomic_load(&known[1]) != walk.hash) {
        if (!send_trace(&log, start_frame, walk))
            return;
        atomic_store(&known[1], atomic_exchange(&known[0], walk.hash));
    }
    const Reservation reservation = reserve(&log, 1);
    if (reservation.slot == NULL)
        return;
    reservation.slot->payload =
        (HeapPayload){.block = {event_time_ns(), (uintptr_t)block, size_bytes, walk.hash}};
    commit(reservation, HEAP_ALLOCATE);
}

Reservation log_reserve(void)
{
    const HeapLog log = find_log();
    return log.ring != NULL ? reserve(&log, 1) : (Reservation){0};
}

void log_free(Reservation reservation, const void *block)
{
    if (reservation.slot == NULL)
        return;
    reservation.slot->payload.block.time_ns = event_time_ns();
    reservation.slot->payload.block.address = (uintptr_t)block;
    commit(reservation, block != NULL ? HEAP_FREE : HEAP_NOTHING);
}

/* This sees glibc's own unloading too, such as of iconv's modules, which bypasses dlclose(). */
void log_loader_free(const void *block)
{
    Connection *connection = atomic_load(&process_connection);
    if (connection != NULL && walk_notice_unload(block))
        modules_forget(connection);
}

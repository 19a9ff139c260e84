/*
 * The body of --heap's shared memory: a ring that all of a process's threads write and drilltop
 * reads. A free takes its slot before the allocator sees it, and an allocation after, so the ring's
 * order is right even where one thread gets the address that another has just freed.
 */
#pragma once

#include "drilltop/preload/shared.h"

#define HEAP_VARIABLE "DRILLTOP_HEAP"
#define HEAP_RING_SLOTS (1U << 17)
#define HEAP_MAX_DEPTH 8192
#define HEAP_CODES_PER_SLOT 4

typedef enum {
    HEAP_NOTHING,
    HEAP_ALLOCATE,
    HEAP_FREE,
    HEAP_TRACE, /* the next slots hold its codes, leaf first; they get no sequence number */
} HeapEventKind;

typedef enum {
    TRACE_TRUNCATED = 1 << 0,
    TRACE_RUNTIME = 1 << 1, /* the C or C++ runtime keeps such blocks to the end: no leak */
} TraceFlag;

typedef union {
    struct {
        uint64_t time_ns;
        uint64_t address;
        uint64_t size_bytes;
        uint64_t trace;
    } block;
    /* Defines a thread's stack before its first allocation. It may be repeated. */
    struct {
        uint64_t hash;
        uint32_t depth;
        uint32_t flags;
        char thread_name[SHARED_NAME_BYTES];
    } trace;
    uint64_t codes[HEAP_CODES_PER_SLOT];
} HeapPayload;

typedef struct {
    _Atomic uint32_t sequence; /* its position plus one; stored last, to publish the slot */
    uint32_t kind_and_tid;     /* the kind is the low byte */
    HeapPayload payload;
} HeapSlot;

typedef struct {
    /* Positions only rise. Each has a cache line to itself. */
    _Alignas(64) _Atomic uint64_t head; /* the first that no thread has taken */
    _Alignas(64) _Atomic uint64_t tail; /* the first that drilltop has not read */
    /* Mixed into every hash. drilltop changes it to make the process send all its stacks again. */
    _Alignas(64) _Atomic uint64_t salt;
    _Atomic uint32_t bypassed; /* the program defines malloc itself */
    _Alignas(64) _Atomic uint64_t lost_events;
    _Alignas(64) HeapSlot slots[HEAP_RING_SLOTS];
} HeapRing;

static inline HeapSlot *heap_ring_slot(HeapRing *ring, uint64_t position)
{
    return &ring->slots[position % HEAP_RING_SLOTS];
}

/* How many slots a stack takes, including its HEAP_TRACE slot. */
static inline uint32_t heap_trace_slots(uint32_t depth)
{
    return 1 + (depth + HEAP_CODES_PER_SLOT - 1) / HEAP_CODES_PER_SLOT;
}

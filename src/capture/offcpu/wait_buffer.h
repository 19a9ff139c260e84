/*
 * Holds one thread's recent waits before they are written. Waits at the same site that follow each
 * other closely are merged into one sample, which keeps their sum exact and the file small.
 */
#pragma once

#include "sites.h"

#define WAIT_BUFFER_ENTRIES 8
/* Idle time and very short waits are merged, and written at most this late. */
#define WAIT_LONGEST_DELAY_NS (10 * NS_PER_S)

#define REASON_LABEL "reason"
#define REASON_DISK "disk"

typedef enum {
    WAIT_ESTIMATED = 1 << 0, /* it was not traced, or its stack is a guess */
    WAIT_FOR_DISK = 1 << 1,
    WAIT_IDLE_THREAD = 1 << 2,
    WAIT_IDLE_POOL = 1 << 3,
} WaitFlag;

typedef struct {
    WaitSite *site; /* NULL until the thread's first stack is known */
    uint32_t profile;
    uint32_t flags; /* WaitFlag bits */
    uint32_t cpu;
    TimeRange range;
    uint64_t weight_ns;
} WaitEntry;

typedef struct {
    Sink *sink;
    Task task; /* owns its strings */
    WaitEntry entries[WAIT_BUFFER_ENTRIES];
    uint32_t count;
} WaitBuffer;

/* If the thread has been renamed, what it did under its old name is written first. */
void wait_buffer_set_task(WaitBuffer *buffer, const Task *task);
void wait_buffer_add(WaitBuffer *buffer, const WaitEntry *entry);
/* Assigns `site` to the profile's entries that have none yet. */
void wait_buffer_assign_site(WaitBuffer *buffer, uint32_t profile, WaitSite *site);
/* Writes all that should not be held back past `now_ns`. */
void wait_buffer_flush(WaitBuffer *buffer, uint64_t now_ns);
/* Writes everything, and frees what it holds. */
void wait_buffer_close(WaitBuffer *buffer);

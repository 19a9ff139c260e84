/* Writes allocations and frees into the ring. No call changes errno. */
#pragma once

#include <stddef.h>

#include "drilltop/preload/heap_ring.h"
#include "walk.h"

/* Until it is called, the others do nothing. It may call malloc. */
void log_open(void);

void log_allocation(const StartFrame *start_frame, const void *block, size_t size_bytes);

/* A reserved slot in the ring, for a free that may yet be cancelled, as when realloc() fails. */
typedef struct {
    HeapSlot *slot; /* NULL where nothing is recorded */
    uint64_t position;
} Reservation;

/* drilltop reads no further until log_free() has filled the slot. */
Reservation log_reserve(void);
/* A NULL block cancels the free. */
void log_free(Reservation reservation, const void *block);

/* Call it for each block that the loader frees. */
void log_loader_free(const void *block);

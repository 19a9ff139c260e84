/* Writes allocations and frees into the ring. No call changes errno. */
#pragma once

#include <stddef.h>

#include "drilltop/preload/heap_ring.h"
#include "walk.h"

/* Until it is called, the others do nothing. It may call malloc. */
void log_open(void);

void log_allocation(const Origin *origin, const void *block, size_t size_bytes);

/* A place in the ring's order, for a free that may yet be called off. */
typedef struct {
    HeapSlot *slot; /* NULL where nothing is recorded */
    uint64_t position;
} Ticket;

/* drilltop reads no further until the ticket is used. */
Ticket log_take_ticket(void);
/* A NULL block calls it off. */
void log_free(Ticket ticket, const void *block);

/* Call it for each block that the loader frees. */
void log_loader_free(const void *block);

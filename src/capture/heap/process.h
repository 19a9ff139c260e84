/* Reads one process's ring, trusting nothing in it, and keeps its stack traces and live blocks. */
#pragma once

#include "aggregator.h"
#include "freed_blocks.h"

/* What all processes report to. */
typedef struct {
    PreloadServer *server;
    PreloadFrames *frames;
    HeapAggregator *aggregator;
    FreedBlocks *freed;
} HeapContext;

typedef struct HeapProcess HeapProcess;

HeapProcess *heap_process_new(const HeapContext *context, PreloadClient *client);
/* It must have ended. */
void heap_process_free(HeapProcess *process);

/* Notes how far the ring is filled now, where reads will stop. Returns the number of slots. */
uint64_t heap_process_begin_round(HeapProcess *process, uint64_t now_ns);
/*
 * The time of the next event, counting the process's end as one. UINT64_MAX if this round has none.
 */
uint64_t heap_process_next_ns(const HeapProcess *process);
/* Handles the next event, and any more up to `until_ns`. */
void heap_process_read(HeapProcess *process, uint64_t until_ns);

/*
 * Releases its remaining blocks. Afterwards it no longer uses the client, and only answers lookups.
 */
void heap_process_end(HeapProcess *process, Release how);
bool heap_process_has_ended(const HeapProcess *process);
/* When it ended, or else its last event. */
uint64_t heap_process_latest_ns(const HeapProcess *process);

/* Call after each slice. */
void heap_process_tidy(HeapProcess *process);

/* Finds the allocating frame of the live block that holds the address. */
bool heap_process_find_block(const HeapProcess *process, int32_t pid, uint64_t time_ns,
                             uint64_t address, uint32_t *site);

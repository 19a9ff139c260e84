/*
 * --heap: the collector of the heap profiles.
 *
 * A preloaded library writes every allocation and free to a ring in shared memory, one ring for
 * each process. A thread here reads the rings and keeps each process's live blocks (process.h). The
 * aggregator sums the events into samples, so that the file does not grow with each allocation.
 */
#pragma once

#include "../sink/namer.h"
#include "../tasks/registry.h"

typedef struct Heap Heap;

/* Call before the command is forked; see server_new(). */
Heap *heap_new(Registry *registry, const char *program, char ***environment, GError **error);
/* Call before the command runs. The writer and the namer must outlive it. */
void heap_start(Heap *heap, Writer *writer, Namer *namer, uint64_t start_ns);
/* Ends the thread, and gives the writer every sample. Polls may still follow. */
void heap_stop(Heap *heap);
void heap_free(Heap *heap);

/* A PollCallback whose `user` is the Heap. */
void heap_poll(TimeRange interval, GArray *readings, void *user);

/*
 * Finds the code that allocated the block which held `address` at a recent time. Any thread may
 * call it until heap_stop(), and the location's module is valid until then.
 */
bool heap_find_allocator(Heap *heap, int32_t pid, uint64_t time_ns, uint64_t address,
                         Location *allocator);

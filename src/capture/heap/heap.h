/* --heap: a thread that reads what the preloaded library reports, and writes the heap profiles. */
#pragma once

#include "../sink/namer.h"
#include "../tasks/registry.h"

typedef struct Heap Heap;

/* Before the command is forked; see host_new(). */
Heap *heap_new(Registry *registry, const char *program, char ***environment, GError **error);
/* Before the command runs. The writer and the namer must outlive it. */
void heap_start(Heap *heap, Writer *writer, Namer *namer, uint64_t start_ns);
/* Ends the thread, and gives the writer every sample. Polls may still follow. */
void heap_stop(Heap *heap);
void heap_free(Heap *heap);

/* A PollFeed whose `user` is the Heap. */
void heap_poll(TimeRange interval, GArray *readings, void *user);

typedef struct {
    uint64_t start;
    uint64_t size_bytes;
    /* The allocator's caller, as a Location has it. The image is alive until heap_stop(). */
    Image *image;
    uint64_t address;
} HeapBlock;

/* The block that held the address at a recent time. For any thread, until heap_stop(). */
bool heap_find_block(Heap *heap, int32_t pid, uint64_t time_ns, uint64_t address, HeapBlock *block);

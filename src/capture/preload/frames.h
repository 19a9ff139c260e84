/*
 * Gives a number to each distinct frame of the preloaded libraries' stacks, valid after its process
 * has ended. It needs no perf records, and so no privilege. One thread at a time uses it.
 */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/image/spaces.h"
#include "server.h"

typedef struct {
    Sink *sink;     /* the collector's, which lives as long as the table */
    Spaces *spaces; /* where its images come from */
    GArray *all;    /* of CodeFrame */
    IdMap ids;
    uint64_t tidied_ns;
    Location locations[STACK_MAX_DEPTH];
} PreloadFrames;

typedef struct {
    Image *image; /* alive as long as the PreloadFrames */
    uint64_t address;
} CodeFrame;

/* The writer and the namer must outlive it. */
PreloadFrames *frames_new(Writer *writer, Namer *namer, FramePosition kind);
void frames_free(PreloadFrames *frames);

/*
 * The number for a *code*, which is a client's module number and address in one word. The same
 * place in the same file has the same number in every process. The code may be garbage.
 */
uint32_t frames_find(PreloadFrames *frames, PreloadClient *client, uint64_t code);
uint32_t frames_intern(PreloadFrames *frames, CodeFrame frame);
CodeFrame frames_get(const PreloadFrames *frames, uint32_t frame);

/* The Stack for at most STACK_MAX_DEPTH frames, leaf first. It is valid until the next call. */
Stack frames_locate(PreloadFrames *frames, const uint32_t *numbers, uint32_t depth, bool truncated);
/* Use it in place of sink_advance(). */
void frames_advance(PreloadFrames *frames, uint64_t now_ns);

/* Gives ids to one segment's modules, tasks, strings, frames and stacks, and encodes them. */
#pragma once

#include "drilltop/store/dictionary.h"
#include "format.h"

typedef struct Interner Interner;

typedef struct {
    const Stack *stack;
    uint32_t index; /* in the stack's locations */
    uint32_t frame;
} NewFrame;

Interner *interner_new(uint32_t segment);
void interner_free(Interner *interner);

uint32_t interner_task(Interner *interner, const Task *task);
uint32_t interner_string(Interner *interner, const char *text);
/* Appends a NewFrame for each frame that is new, creating the array when first needed. */
uint32_t interner_stack(Interner *interner, const Stack *stack, GArray **new_frames);

/* For a rollup dictionary, whose builder tells frames apart itself: adds the next frame. */
void interner_add_frame(Interner *interner, const Location *location);
/* Also for a rollup dictionary: the id of the stack in which `parent` calls `frame`. */
uint32_t interner_call(Interner *interner, uint32_t parent, uint32_t frame);

/* About what the segment's dictionary takes, here or decoded and named, whichever is more. */
uint64_t interner_memory_bytes(const Interner *interner);
/* Whether one more sample and its labels could pass the format's limit on entries. */
bool interner_exhausted(const Interner *interner);
/* Whether interner_take_chunk() has to be called before more is added. */
bool interner_chunk_full(const Interner *interner);
/* What is new since the last chunk, or NULL. */
Chunk *interner_take_chunk(Interner *interner);

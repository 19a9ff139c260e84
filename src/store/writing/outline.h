/*
 * Builds an outline: a dictionary that many segments share, in which all addresses of a function
 * are one frame and all threads of a process are one task. docs/internals/format.md tells what it
 * is for.
 */
#pragma once

#include "../format/format.h"
#include "drilltop/store/dictionary.h"

typedef struct Outline Outline;

/* It is known by the first segment that uses it. Its chunks go to the sink. */
Outline *outline_new(uint32_t segment, ChunkSink sink, void *user);
void outline_free(Outline *outline);

/* Whether it stays within its limits if it takes in all of the dictionary. */
bool outline_has_room(const Outline *outline, const Dictionary *dictionary);
/* Starts on a segment, whose dictionary has to last until outline_end(). */
void outline_begin(Outline *outline, const Dictionary *dictionary);
/* The outline's ids for the segment's. */
uint32_t outline_stack(Outline *outline, uint32_t stack);
uint32_t outline_task(Outline *outline, uint32_t id);
uint32_t outline_string(Outline *outline, uint32_t id);
/* Sends what is new. Returns how many chunks the outline has now. */
uint32_t outline_end(Outline *outline);

uint32_t outline_id(const Outline *outline);

/*
 * Builds an rollup dictionary: a dictionary that many segments share, in which all addresses of a
 * function are one frame and all threads of a process are one task. docs/internals/format.md tells
 * what it is for.
 */
#pragma once

#include "../format/format.h"
#include "drilltop/store/dictionary.h"

typedef struct RollupDictionary RollupDictionary;

/* It is known by the first segment that uses it. Its chunks go to the sink. */
RollupDictionary *rollup_dictionary_new(uint32_t segment, ChunkSink sink, void *user);
void rollup_dictionary_free(RollupDictionary *rollup_dictionary);

/* Whether it stays within its limits if it takes in all of the dictionary. */
bool rollup_dictionary_has_room(const RollupDictionary *rollup_dictionary,
                                const Dictionary *dictionary);
/* Starts on a segment, whose dictionary has to last until rollup_dictionary_end(). */
void rollup_dictionary_begin(RollupDictionary *rollup_dictionary, const Dictionary *dictionary);
/* The rollup dictionary's ids for the segment's. */
uint32_t rollup_dictionary_stack(RollupDictionary *rollup_dictionary, uint32_t stack);
uint32_t rollup_dictionary_task(RollupDictionary *rollup_dictionary, uint32_t id);
uint32_t rollup_dictionary_string(RollupDictionary *rollup_dictionary, uint32_t id);
/* Sends what is new. Returns how many chunks the rollup dictionary has now. */
uint32_t rollup_dictionary_end(RollupDictionary *rollup_dictionary);

uint32_t rollup_dictionary_id(const RollupDictionary *rollup_dictionary);

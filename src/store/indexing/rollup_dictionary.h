/*
 * Builds a rollup dictionary: one that many segments share, in which all addresses of a function
 * are one frame and all threads of a process are one task. That leaves rollups with few rows, and
 * lets those of different segments be merged.
 */
#pragma once

#include "../format/seal.h"
#include "drilltop/store/dictionary.h"

typedef struct RollupDictionary RollupDictionary;

/* It is known by the first segment that uses it. Its chunks go to the sink. */
RollupDictionary *rollup_dictionary_new(uint32_t segment, ChunkSink sink, void *user);
void rollup_dictionary_free(RollupDictionary *builder);

/* Whether it stays within its limits if it takes in all of the dictionary. */
bool rollup_dictionary_has_room(const RollupDictionary *builder, const Dictionary *dictionary);
/* Starts on a segment, whose dictionary has to last until rollup_dictionary_end(). */
void rollup_dictionary_begin(RollupDictionary *builder, const Dictionary *dictionary);
/* The rollup dictionary's ids for the segment's. */
uint32_t rollup_dictionary_stack(RollupDictionary *builder, uint32_t stack);
uint32_t rollup_dictionary_task(RollupDictionary *builder, uint32_t id);
uint32_t rollup_dictionary_string(RollupDictionary *builder, uint32_t id);
/* Sends what is new. Returns a seal whose two fields about the rollup dictionary are set. */
Seal rollup_dictionary_end(RollupDictionary *builder);

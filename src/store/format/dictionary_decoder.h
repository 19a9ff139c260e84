/* Builds a segment's dictionary from its CHUNK_DICTIONARY and CHUNK_NAMES chunks. */
#pragma once

#include "drilltop/store/dictionary.h"
#include "format.h"

Dictionary *dictionary_new(uint32_t segment);
void dictionary_free(Dictionary *dictionary);

/*
 * False where the chunk is malformed; what came before the fault is kept. `only_tasks` skips
 * frames, stacks and names, which take most of the time.
 */
bool dictionary_add_chunk(Dictionary *dictionary, const Chunk *chunk, bool only_tasks);
uint64_t dictionary_memory_bytes(const Dictionary *dictionary);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dictionary, dictionary_free)

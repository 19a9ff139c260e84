/* Builds a segment's dictionary from its CHUNK_DICTIONARY and CHUNK_NAMES chunks. */
#pragma once

#include "drilltop/store/dictionary.h"
#include "format.h"

Dictionary *dictionary_new(uint32_t segment);
void dictionary_free(Dictionary *dictionary);

/* False where the chunk is malformed. What came before the fault is kept. */
bool dictionary_add_chunk(Dictionary *dictionary, const Chunk *chunk);
/* The same for a dictionary that gets no frames, stacks or names, which take most of the time. */
bool dictionary_add_tasks(Dictionary *dictionary, const Chunk *chunk);
uint64_t dictionary_memory_bytes(const Dictionary *dictionary);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dictionary, dictionary_free)

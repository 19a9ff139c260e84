/*
 * Lays recordings end to end on one timeline. It works out each file's Placement, and rewrites
 * CHUNK_META in the timeline's terms, so that a store needs to know nothing of files.
 */
#pragma once

#include "../format/meta.h"

typedef struct Splicer Splicer;

/* Where runs disagree about what a name measures, it stays with the meaning in `newest_head`. */
Splicer *splicer_new(const json_t *newest_head);
void splicer_free(Splicer *splicer);

/*
 * Places the next file, whose first CHUNK_META is `head`. Returns the chunk that the store has to
 * be given before any of the file's.
 */
Chunk *splicer_begin_file(Splicer *splicer, const json_t *head, Placement *placement);
/* Takes over a chunk of that file, and returns what the store should be given for it. */
Chunk *splicer_pass(Splicer *splicer, Chunk *chunk, Placement *placement);
/* For a timeline without an end: forgets the units of metrics that no file has had for long. */
void splicer_forget_old_metrics(Splicer *splicer);

/*
 * Lays recordings end to end on one timeline. It works out each file's Placement, and rewrites
 * CHUNK_META in the timeline's terms, so that a store needs to know nothing of files.
 */
#pragma once

#include "../format/meta.h"

typedef struct FolderMerge FolderMerge;

/* If runs use one name with different units, the unit in `newest_head` keeps the name. */
FolderMerge *folder_merge_new(const json_t *newest_head);
void folder_merge_free(FolderMerge *merge);

/*
 * Places the next file, whose first CHUNK_META is `head`. Returns the chunk that the store has to
 * be given before any of the file's.
 */
Chunk *folder_merge_begin_file(FolderMerge *merge, const json_t *head, Placement *placement);
/* Takes over a chunk of that file, and returns what the store should be given for it. */
Chunk *folder_merge_pass(FolderMerge *merge, Chunk *chunk, Placement *placement);
/* For a timeline without an end: forgets the units of metrics that no file has had for long. */
void folder_merge_forget_old_metrics(FolderMerge *merge);

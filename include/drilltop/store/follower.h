/*
 * Reads a folder, or one file, as one stream of chunks for store_add_chunk(), and goes on as it is
 * written: through rotation and restarts of the recorder. It starts no thread and never blocks.
 */
#pragma once

#include "drilltop/store/chunk.h"

/* How long to wait before asking again. A recorder writes about once a second. */
#define FOLLOWER_POLL_MS 200

typedef struct Follower Follower;

/*
 * Starts with the newest files that hold `backlog_bytes` between them, and at least one. An empty
 * folder is no error. The chunks are in memory, so they outlast files that rotation deletes.
 */
Follower *follower_open(const char *path, uint64_t backlog_bytes, GError **error);
/*
 * For store_open(): it ends with the files that are there now, and leaves bulky chunks on the disk.
 * Files are read whole until their sizes and `checked_bytes` add up to 4 MiB, then by their index.
 */
Follower *follower_open_still(const char *folder, uint64_t checked_bytes, GError **error);
void follower_free(Follower *follower);

/* The next chunk, for the caller to unref. NULL means none for now: there is no end. */
Chunk *follower_next(Follower *follower);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Follower, follower_free)

/* A bounded queue of chunks from any thread to one reader, which can wait for it in poll(). */
#pragma once

#include "drilltop/store/chunk.h"

typedef struct Channel Channel;

Channel *channel_new(uint64_t limit_bytes);
void channel_free(Channel *channel);

/* A ChunkSink whose `user` is the Channel. It drops the chunk when the channel is full. */
bool channel_push(Chunk *chunk, void *user);
/* The same for work that can wait: it blocks until there is room or the channel is closed. */
bool channel_push_waiting(Chunk *chunk, void *user);
/* Says that no more will come. */
void channel_close(Channel *channel);

/* Readable while there are chunks to pop, and for ever once the channel is closed. -1, with errno,
 * if no descriptor is left; nothing else here needs one. */
int channel_fd(Channel *channel);
/* The oldest chunk, for the caller to unref, or NULL. */
Chunk *channel_pop(Channel *channel);
/* Waits for a chunk. NULL once the channel has ended. */
Chunk *channel_pop_waiting(Channel *channel);
/* Closed and empty. */
bool channel_ended(Channel *channel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Channel, channel_free)

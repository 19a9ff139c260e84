/* A thread that reads a recording as it arrives, from a pipe or from a Follower. */
#pragma once

#include "drilltop/store/channel.h"
#include "drilltop/store/follower.h"

typedef struct Reader Reader;

/*
 * Waits for the stream's header, and refuses a foreign or newer one. `name` is for messages, and
 * `tell`, unless NULL, gets any text that comes first. Its thread takes no signals.
 */
Reader *reader_start(int fd, const char *name, void (*tell)(const char *text), GError **error);
/* Takes over the follower. Its channel stays open until reader_free(). */
Reader *reader_follow(Follower *follower, GError **error);
/* Delivers chunks for store_add_chunk(), and is closed when the stream ends. */
Channel *reader_channel(const Reader *reader);
/* Leaves the descriptor open. */
void reader_free(Reader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

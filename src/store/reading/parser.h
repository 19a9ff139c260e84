/*
 * The reading/ folder turns bytes back into chunks. The parser does so for one stream: it finds the
 * intact chunks, and reports the rest as CHUNK_DAMAGE or CHUNK_CUT. A Follower joins the files of a
 * folder into one stream, with a parser for each.
 */
#pragma once

#include "../format/format.h"

typedef struct ChunkParser ChunkParser;

/*
 * Reads the header, and refuses a foreign or newer stream. Reading gives up when `stop_fd` becomes
 * readable; -1 is never. With `file`, bulky chunks stay on the disk until they are needed.
 */
ChunkParser *parser_new(int fd, int stop_fd, ChunkFile *file, const char *name, GError **error);
/* The same, and `tell` gets any text that comes before the header, such as a login banner. */
ChunkParser *parser_new_telling(int fd, int stop_fd, const char *name,
                                void (*tell)(const char *text), GError **error);
/*
 * Call it for a seekable file, before any chunk is taken. It adds the file's size to
 * `checked_bytes`. If that is then over UNSKIMMED_BYTES, the parser skips what indexes describe.
 */
void parser_skim(ChunkParser *parser, uint64_t *checked_bytes);
void parser_free(ChunkParser *parser);

/* Whether the file is a recording, even a damaged or a newer one, or a perf.data file. */
bool parser_recognizes(int fd);

/*
 * While a file is growing, its end is only a pause: parser_next() gives NULL there and can be asked
 * again, and half a chunk waits for its other half.
 */
void parser_set_growing(ChunkParser *parser, bool growing);
/* The next chunk, for the caller to unref, or NULL at the end. */
Chunk *parser_next(ChunkParser *parser);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkParser, parser_free)

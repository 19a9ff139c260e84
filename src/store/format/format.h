/*
 * The format/ folder has one codec for each kind of chunk, and nothing about threads or queries.
 * This header has what they share: the file's and the chunks' headers, the limits, and access to a
 * chunk's payload. docs/internals/format.md specifies the bytes.
 */
#pragma once

#include "chunk_file.h"
#include "drilltop/store/chunk.h"
#include "limit.h"

#define FILE_MAGIC "DRILLTOP"
#define FILE_MAGIC_BYTES 8
#define FILE_HEADER_BYTES 12
#define CHUNK_MAGIC "\xd7ilt"
#define CHUNK_MAGIC_BYTES 4
#define CHUNK_HEADER_BYTES 40

#define MAX_PAYLOAD_BYTES (UINT32_C(16) << 20)
/* A writer ends a chunk once it holds this much, which keeps it far below the limit. */
#define FULL_PAYLOAD_BYTES (UINT32_C(1) << 20)
/* A payload may unpack to this many times its chunk's size, so a small file is cheap to read. */
#define MAX_UNPACK_RATIO 256
#define MAX_NAME_BYTES 4096
#define MAX_TABLE_ENTRIES (UINT32_C(1) << 20)
#define MAX_CHUNK_ROWS 32768
#define MAX_METRICS 65536
#define MAX_NOTICES 100
#define MAX_TIME_NS (UINT64_C(1) << 62)

/* Kinds that a parser makes up to tell the store what it met. No file holds them. */
enum {
    CHUNK_DAMAGE = 254, /* holds the number of bytes skipped and a Limit; its range is nearby */
    CHUNK_CUT = 255,    /* the stream ended without CHUNK_END */
};

static inline bool chunk_kind_is_rollup(uint8_t kind)
{
    return kind == CHUNK_ROLLUP || kind == CHUNK_MERGED_ROLLUP;
}

/* What a recording starts with, for the caller to unref. */
GByteArray *format_file_header(void);

Chunk *chunk_encode(ChunkInfo info, const GByteArray *payload);
/* The same without compression, which a writer must not do under its lock. */
Chunk *chunk_encode_plain(ChunkInfo info, const GByteArray *payload);
/* A chunk that has only a time and no payload: CHUNK_END or CHUNK_WATERMARK. */
Chunk *chunk_encode_marker(ChunkKind kind, uint32_t segment, uint64_t time_ns);
/* The payload of a chunk that was encoded here, under another header. */
Chunk *chunk_with_info(const Chunk *chunk, ChunkInfo info);

static inline GPtrArray *chunk_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)chunk_unref);
}

/* The size of the chunk that starts with these CHUNK_HEADER_BYTES, or 0 if they are no header. */
size_t chunk_measure(const uint8_t *header);
/*
 * The chunk in bytes that chunk_measure() has accepted, or NULL if its payload is damaged. With a
 * `file` it takes that file's placement, and a bulky one is read again from `offset` when needed.
 */
Chunk *chunk_adopt(const uint8_t *bytes, ChunkFile *file, uint64_t offset);

/* A chunk of a file, made from its header alone. The payload is checked when it is read. */
Chunk *chunk_refer(const uint8_t *header, ChunkFile *file, uint64_t offset);
/* A copy of such a chunk, with the profile id that the file's placement gives it now. */
Chunk *chunk_refer_again(const Chunk *chunk);

/* A stretch of a file. Whoever keeps one takes a reference to the file. */
typedef struct {
    ChunkFile *file;
    uint64_t offset;
    uint64_t size_bytes;
} FileExtent;

/*
 * Adds to `chunks` those in the extent that `wanted` accepts, reading only their headers. False
 * where part of the extent is no chunk, or cannot be read.
 */
bool extent_list(const FileExtent *extent, bool (*wanted)(const ChunkInfo *info, const void *user),
                 const void *user, GPtrArray *chunks);
/* Where the chunk is read from; without a file if it is in memory. */
FileExtent chunk_extent(const Chunk *chunk);
/* Whether its payload can be read, and has the right checksum. */
bool chunk_intact(const Chunk *chunk);
/* What its decoder has to add to the times and the metric ids in its payload; NULL for nothing. */
const Placement *chunk_placement(const Chunk *chunk);
/* Its bytes as a file holds them. Only for a chunk that is in memory and has no placement. */
const uint8_t *chunk_bytes(const Chunk *chunk);
size_t chunk_memory_bytes(const Chunk *chunk);
/* A decoder can cache its result in the chunk. Only a chunk's sole holder may call these two. */
GBytes *chunk_decoded(const Chunk *chunk);
/* Takes over the reference. */
void chunk_keep_decoded(Chunk *chunk, GBytes *decoded);
/* Replaces the contents of `payload`. False where it cannot be read or unpacked. */
bool chunk_decode(const Chunk *chunk, GByteArray *payload);

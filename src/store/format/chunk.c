#include "drilltop/store/chunk.h"

#include <stdatomic.h>
#include <xxhash.h>
#include <zstd.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "format.h"

#define ZSTD_LEVEL 3
/* Meta chunks are rare, and are much of a short recording, so they get more effort. */
#define META_ZSTD_LEVEL 6
/* Below this, zstd's framing outweighs what it saves. */
#define MIN_PACKED_BYTES 64
#define ALLOCATOR_OVERHEAD_BYTES 64
#define IN_MEMORY UINT64_MAX

enum {
    CODEC_PLAIN = 0,
    CODEC_ZSTD = 1
};

typedef struct {
    ChunkInfo info;
    uint8_t stored_profile; /* as the file has it */
    uint8_t codec;
    uint32_t stored_bytes;
    uint32_t checksum;
} ChunkHeader;

struct Chunk {
    ChunkHeader header;
    _Atomic uint8_t refusal; /* a Limit; the only field that changes once it is shared */
    ChunkFile *file;         /* that it came from, or NULL */
    uint64_t offset;         /* in the file, or IN_MEMORY where `bytes` holds the chunk */
    GBytes *decoded;
    uint8_t bytes[];
};

GByteArray *format_file_header(void)
{
    GByteArray *header = g_byte_array_new();
    g_byte_array_append(header, (const uint8_t *)FILE_MAGIC, FILE_MAGIC_BYTES);
    bytes_put_uint(header, FORMAT_VERSION, 4);
    return header;
}

static uint32_t checksum(const uint8_t *bytes, size_t size_bytes)
{
    return (uint32_t)XXH3_64bits(bytes, size_bytes);
}

static ChunkHeader read_header(const uint8_t *bytes)
{
    Cursor cursor = cursor_over(bytes + CHUNK_MAGIC_BYTES, CHUNK_HEADER_BYTES - CHUNK_MAGIC_BYTES);
    ChunkHeader header;
    header.info.kind = cursor_u8(&cursor);
    header.info.profile = header.stored_profile = cursor_u8(&cursor);
    header.codec = cursor_u8(&cursor);
    header.info.version_1 = cursor_u8(&cursor) == 0;
    header.stored_bytes = cursor_u32(&cursor);
    header.info.segment = cursor_u32(&cursor);
    header.info.range.from_ns = cursor_u64(&cursor);
    header.info.range.to_ns = cursor_u64(&cursor);
    header.checksum = cursor_u32(&cursor);
    return header;
}

static void place_profile(ChunkHeader *header, const Placement *placement)
{
    const uint8_t kind = header->info.kind;
    if ((kind == CHUNK_SAMPLES || kind == CHUNK_LOSSES || chunk_kind_is_rollup(kind)) &&
        header->stored_profile < WRITER_MAX_PROFILES)
        header->info.profile = placement->profiles[header->stored_profile];
}

static void place_header(ChunkHeader *header, const Placement *placement)
{
    ChunkInfo *info = &header->info;
    info->segment += placement->first_segment;
    if (info->range.to_ns != 0)
        info->range = (TimeRange){placement_time_ns(placement, info->range.from_ns),
                                  placement_time_ns(placement, info->range.to_ns)};
    place_profile(header, placement);
}

static Chunk *chunk_new(const uint8_t *bytes, ChunkFile *file, uint64_t offset)
{
    ChunkHeader header = read_header(bytes);
    if (file != NULL)
        place_header(&header, chunk_file_placement(file));
    /* A store decodes these two kinds as it is given them. */
    const bool kept = file == NULL || !chunk_file_can_read(file) ||
                      header.info.kind == CHUNK_META || header.info.kind == CHUNK_METRICS;
    const size_t kept_bytes = kept ? CHUNK_HEADER_BYTES + header.stored_bytes : 0;
    Chunk *chunk = g_atomic_rc_box_alloc(sizeof *chunk + kept_bytes);
    *chunk = (Chunk){header, LIMIT_NONE, file != NULL ? chunk_file_ref(file) : NULL,
                     kept ? IN_MEMORY : offset};
    memcpy(chunk->bytes, bytes, kept_bytes);
    return chunk;
}

/* If it packed better than MAX_UNPACK_RATIO, adds a frame that zstd skips. Returns the size. */
static size_t pad(uint8_t *packed, size_t packed_bytes, size_t plain_bytes)
{
    const size_t least_bytes = (plain_bytes + MAX_UNPACK_RATIO - 1) / MAX_UNPACK_RATIO;
    if (CHUNK_HEADER_BYTES + packed_bytes >= least_bytes)
        return packed_bytes;
    const size_t zero_bytes = least_bytes - CHUNK_HEADER_BYTES - packed_bytes;
    const uint32_t frame[] = {htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32((uint32_t)zero_bytes)};
    memset(mempcpy(packed + packed_bytes, frame, sizeof frame), 0, zero_bytes);
    return packed_bytes + sizeof frame + zero_bytes;
}

static Chunk *assemble(ChunkInfo info, uint8_t codec, const uint8_t *stored, guint stored_bytes)
{
    g_autoptr(GByteArray) out = g_byte_array_sized_new(CHUNK_HEADER_BYTES + stored_bytes);
    g_byte_array_append(out, (const uint8_t *)CHUNK_MAGIC, CHUNK_MAGIC_BYTES);
    bytes_put_uint(out, info.kind, 1);
    bytes_put_uint(out, info.profile, 1);
    bytes_put_uint(out, codec, 1);
    bytes_put_uint(out, info.version_1 ? 0 : FORMAT_VERSION, 1);
    bytes_put_uint(out, stored_bytes, 4);
    bytes_put_uint(out, info.segment, 4);
    bytes_put_uint(out, info.range.from_ns, 8);
    bytes_put_uint(out, info.range.to_ns, 8);
    bytes_put_uint(out, checksum(stored, stored_bytes), 4);
    bytes_put_uint(out, checksum(out->data, out->len), 4);
    g_byte_array_append(out, stored, stored_bytes);
    return chunk_new(out->data, NULL, 0);
}

Chunk *chunk_encode_plain(ChunkInfo info, const GByteArray *payload)
{
    return assemble(info, CODEC_PLAIN, payload->data, payload->len);
}

Chunk *chunk_compress(Chunk *plain)
{
    const size_t plain_bytes = plain->header.stored_bytes;
    if (plain->header.codec != CODEC_PLAIN || plain_bytes < MIN_PACKED_BYTES)
        return plain;
    /* With room for no more than the plain payload, zstd fails where it would not gain. */
    g_autofree uint8_t *packed = g_malloc(plain_bytes);
    const size_t packed_bytes =
        ZSTD_compress(packed, plain_bytes, chunk_bytes(plain) + CHUNK_HEADER_BYTES, plain_bytes,
                      plain->header.info.kind == CHUNK_META ? META_ZSTD_LEVEL : ZSTD_LEVEL);
    if (ZSTD_isError(packed_bytes))
        return plain;
    Chunk *chunk = assemble(plain->header.info, CODEC_ZSTD, packed,
                            (guint)pad(packed, packed_bytes, plain_bytes));
    chunk_unref(plain);
    return chunk;
}

Chunk *chunk_encode(ChunkInfo info, const GByteArray *payload)
{
    return chunk_compress(chunk_encode_plain(info, payload));
}

Chunk *chunk_encode_marker(ChunkKind kind, uint32_t segment, uint64_t time_ns)
{
    return assemble((ChunkInfo){(uint8_t)kind, 0, segment, {time_ns, time_ns}}, CODEC_PLAIN,
                    (const uint8_t *)"", 0);
}

static bool is_header(const uint8_t *bytes)
{
    const size_t checked_bytes = CHUNK_HEADER_BYTES - 4;
    Cursor tail = cursor_over(bytes + checked_bytes, 4);
    return memcmp(bytes, CHUNK_MAGIC, CHUNK_MAGIC_BYTES) == 0 &&
           cursor_u32(&tail) == checksum(bytes, checked_bytes);
}

static Limit limit_passed(const ChunkHeader *header)
{
    if (header->stored_bytes > MAX_PAYLOAD_BYTES)
        return LIMIT_PAYLOAD;
    return header->info.range.to_ns > MAX_TIME_NS ? LIMIT_TIME : LIMIT_NONE;
}

size_t chunk_measure(const uint8_t *header)
{
    if (!is_header(header))
        return 0;
    const ChunkHeader fields = read_header(header);
    const TimeRange range = fields.info.range;
    if (range.from_ns > range.to_ns || limit_passed(&fields) != LIMIT_NONE)
        return 0;
    return CHUNK_HEADER_BYTES + fields.stored_bytes;
}

Limit chunk_header_refusal(const uint8_t *header)
{
    const ChunkHeader fields = read_header(header);
    return is_header(header) ? limit_passed(&fields) : LIMIT_NONE;
}

bool chunk_refuse(const Chunk *chunk, Limit limit)
{
    ((Chunk *)chunk)->refusal = (uint8_t)limit;
    return false;
}

Limit chunk_refusal(const Chunk *chunk)
{
    return (Limit)((Chunk *)chunk)->refusal;
}

Chunk *chunk_adopt(const uint8_t *bytes, ChunkFile *file, uint64_t offset)
{
    const ChunkHeader header = read_header(bytes);
    if (checksum(bytes + CHUNK_HEADER_BYTES, header.stored_bytes) != header.checksum)
        return NULL;
    return chunk_new(bytes, file, offset);
}

Chunk *chunk_refer(const uint8_t *header, ChunkFile *file, uint64_t offset)
{
    Chunk *chunk = g_atomic_rc_box_new(Chunk);
    *chunk = (Chunk){read_header(header), LIMIT_NONE, chunk_file_ref(file), offset};
    place_header(&chunk->header, chunk_file_placement(file));
    return chunk;
}

Chunk *chunk_refer_again(const Chunk *chunk)
{
    Chunk *copy = g_atomic_rc_box_new(Chunk);
    *copy = (Chunk){chunk->header, LIMIT_NONE, chunk_file_ref(chunk->file), chunk->offset,
                    chunk->decoded != NULL ? g_bytes_ref(chunk->decoded) : NULL};
    place_profile(&copy->header, chunk_file_placement(copy->file));
    return copy;
}

FileExtent chunk_extent(const Chunk *chunk)
{
    return (FileExtent){chunk->offset != IN_MEMORY ? chunk->file : NULL, chunk->offset,
                        chunk_size_bytes(chunk)};
}

Chunk *chunk_ref(Chunk *chunk)
{
    return g_atomic_rc_box_acquire(chunk);
}

static void clear_chunk(gpointer chunk)
{
    g_clear_pointer(&((Chunk *)chunk)->file, chunk_file_unref);
    g_clear_pointer(&((Chunk *)chunk)->decoded, g_bytes_unref);
}

void chunk_unref(Chunk *chunk)
{
    g_atomic_rc_box_release_full(chunk, clear_chunk);
}

const ChunkInfo *chunk_info(const Chunk *chunk)
{
    return &chunk->header.info;
}

size_t chunk_size_bytes(const Chunk *chunk)
{
    return CHUNK_HEADER_BYTES + chunk->header.stored_bytes;
}

const Placement *chunk_placement(const Chunk *chunk)
{
    return chunk->file != NULL ? chunk_file_placement(chunk->file) : NULL;
}

const uint8_t *chunk_bytes(const Chunk *chunk)
{
    g_assert(chunk->offset == IN_MEMORY);
    return chunk->bytes;
}

size_t chunk_memory_bytes(const Chunk *chunk)
{
    return ALLOCATOR_OVERHEAD_BYTES + sizeof *chunk +
           (chunk->offset == IN_MEMORY ? chunk_size_bytes(chunk) : 0);
}

GBytes *chunk_decoded(const Chunk *chunk)
{
    return chunk->decoded;
}

void chunk_keep_decoded(Chunk *chunk, GBytes *decoded)
{
    chunk->decoded = decoded;
}

static void free_unpacker(gpointer context)
{
    ZSTD_freeDCtx(context);
}

/* Setting one up costs more than unpacking a small chunk does. */
static ZSTD_DCtx *thread_unpacker(void)
{
    static GPrivate unpacker = G_PRIVATE_INIT(free_unpacker);
    if (g_private_get(&unpacker) == NULL)
        g_private_set(&unpacker, ZSTD_createDCtx());
    return g_private_get(&unpacker);
}

static bool unpack(const Chunk *chunk, const uint8_t *stored, GByteArray *payload)
{
    const ChunkHeader *header = &chunk->header;
    g_byte_array_set_size(payload, 0);
    if (header->codec == CODEC_PLAIN) {
        g_byte_array_append(payload, stored, header->stored_bytes);
        return true;
    }
    const uint64_t size_bytes = ZSTD_getFrameContentSize(stored, header->stored_bytes);
    if (header->codec != CODEC_ZSTD || size_bytes == ZSTD_CONTENTSIZE_UNKNOWN ||
        size_bytes == ZSTD_CONTENTSIZE_ERROR)
        return false;
    if (size_bytes > MAX_PAYLOAD_BYTES)
        return chunk_refuse(chunk, LIMIT_PAYLOAD);
    if (size_bytes > MAX_UNPACK_RATIO * chunk_size_bytes(chunk))
        return chunk_refuse(chunk, LIMIT_RATIO);
    g_byte_array_set_size(payload, (guint)size_bytes);
    return ZSTD_decompressDCtx(thread_unpacker(), payload->data, size_bytes, stored,
                               header->stored_bytes) == size_bytes;
}

/* The file may have changed since it was opened, so the checksum is tested on every reading. */
static uint8_t *read_stored(const Chunk *chunk)
{
    const ChunkHeader *header = &chunk->header;
    g_autofree uint8_t *stored = g_malloc((size_t)header->stored_bytes + 1);
    return chunk_file_read(chunk->file, stored, header->stored_bytes,
                           chunk->offset + CHUNK_HEADER_BYTES) &&
                   checksum(stored, header->stored_bytes) == header->checksum
               ? g_steal_pointer(&stored)
               : NULL;
}

bool chunk_intact(const Chunk *chunk)
{
    g_autofree uint8_t *stored = chunk->offset != IN_MEMORY ? read_stored(chunk) : NULL;
    return chunk->offset == IN_MEMORY || stored != NULL;
}

bool chunk_decode(const Chunk *chunk, GByteArray *payload)
{
    if (chunk->offset == IN_MEMORY)
        return unpack(chunk, chunk->bytes + CHUNK_HEADER_BYTES, payload);
    g_autofree uint8_t *stored = read_stored(chunk);
    return stored != NULL && unpack(chunk, stored, payload);
}

Chunk *chunk_with_info(const Chunk *chunk, ChunkInfo info)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    chunk_decode(chunk, payload);
    return chunk_encode(info, payload);
}

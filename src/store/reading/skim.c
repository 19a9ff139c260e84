#include "skim.h"

#include "../format/index.h"

#define BLOCK_BYTES (UINT64_C(64) << 10)
/* Well past the longest stretch that a recorder leaves without an index. */
#define SEARCH_BYTES (UINT64_C(32) << 20)
/* A file that is full of false indexes is read in order instead. */
#define MAX_FALSE_INDEXES 4

/* NULL where there is no header, or a description of the run is damaged. */
static Chunk *chunk_at(ChunkFile *file, uint64_t offset)
{
    uint8_t header[CHUNK_HEADER_BYTES];
    if (!chunk_file_read(file, header, sizeof header, offset) || chunk_measure(header) == 0)
        return NULL;
    g_autoptr(Chunk) chunk = chunk_refer(header, file, offset);
    const uint8_t kind = chunk_info(chunk)->kind;
    if (kind >= CHUNK_DAMAGE || (kind == CHUNK_META && !chunk_intact(chunk)))
        return NULL;
    return g_steal_pointer(&chunk);
}

static Chunk *find_last_index(ChunkFile *file, uint64_t size_bytes)
{
    g_autofree uint8_t *block = g_malloc(BLOCK_BYTES + CHUNK_HEADER_BYTES);
    uint32_t false_count = 0;
    for (uint64_t end = size_bytes; end > 0 && size_bytes - end < SEARCH_BYTES;) {
        const uint64_t start = end - MIN(end, BLOCK_BYTES);
        const size_t read_bytes = MIN(end + CHUNK_HEADER_BYTES, size_bytes) - start;
        if (!chunk_file_read(file, block, read_bytes, start))
            return NULL;
        for (const uint8_t *at = block + (end - start);
             (at = memrchr(block, (uint8_t)CHUNK_MAGIC[0], (size_t)(at - block))) != NULL;) {
            const size_t place = (size_t)(at - block);
            if (place + CHUNK_HEADER_BYTES > read_bytes || at[CHUNK_MAGIC_BYTES] != CHUNK_INDEX ||
                chunk_measure(at) == 0)
                continue;
            g_autoptr(Chunk) chunk = chunk_refer(at, file, start + place);
            if (chunk_intact(chunk))
                return g_steal_pointer(&chunk);
            if (++false_count == MAX_FALSE_INDEXES)
                return NULL;
        }
        end = start;
    }
    return NULL;
}

/* Adds the index and then its loose chunks, last first. Gives where its stretch starts, or 0. */
static uint64_t add_stretch(GPtrArray *chunks, Chunk *chunk, uint64_t *previous_bytes)
{
    const Index *index = chunk_info(chunk)->kind == CHUNK_INDEX ? index_of(chunk) : NULL;
    if (index == NULL)
        return 0;
    g_ptr_array_add(chunks, chunk_ref(chunk));
    uint64_t end = index->stretch.offset + index->stretch.size_bytes;
    for (guint i = index->eager->len; i-- > 0;) {
        const uint64_t offset = g_array_index(index->eager, uint64_t, i);
        g_autoptr(Chunk) eager = chunk_at(index->stretch.file, offset);
        if (eager == NULL || offset + chunk_size_bytes(eager) > end ||
            chunk_info(eager)->kind == CHUNK_INDEX)
            return 0;
        g_ptr_array_add(chunks, g_steal_pointer(&eager));
        end = offset;
    }
    *previous_bytes = index->previous_bytes;
    return index->stretch.offset;
}

GPtrArray *skim_file(ChunkFile *file, uint64_t size_bytes, uint64_t *tail_offset)
{
    g_autoptr(Chunk) chunk = find_last_index(file, size_bytes);
    if (chunk == NULL)
        return NULL;
    *tail_offset = chunk_extent(chunk).offset + chunk_size_bytes(chunk);
    g_autoptr(GPtrArray) chunks = chunk_list_new();
    for (uint64_t previous_bytes = 0;;) {
        const uint64_t start = add_stretch(chunks, chunk, &previous_bytes);
        if (start == FILE_HEADER_BYTES && previous_bytes == 0)
            break;
        chunk_unref(chunk);
        chunk = start != 0 && previous_bytes != 0 ? chunk_at(file, start - previous_bytes) : NULL;
        if (chunk == NULL || chunk_size_bytes(chunk) != previous_bytes)
            return NULL;
    }
    return g_steal_pointer(&chunks);
}

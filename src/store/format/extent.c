#include "extent.h"

/* Several small chunks' headers, and little of a large chunk's payload. */
#define READ_BYTES 4096

bool extent_list(const FileExtent *extent, bool (*wanted)(const ChunkInfo *label, const void *user),
                 const void *user, GPtrArray *chunks)
{
    const uint64_t end = extent->offset + extent->size_bytes;
    bool sound = true;
    uint64_t offset = extent->offset;
    while (offset + CHUNK_HEADER_BYTES <= end) {
        uint8_t bytes[READ_BYTES];
        const size_t size_bytes = MIN(sizeof bytes, end - offset);
        if (!chunk_file_read(extent->file, bytes, size_bytes, offset))
            return false;
        size_t at = 0;
        while (at + CHUNK_HEADER_BYTES <= size_bytes) {
            const size_t chunk_bytes = chunk_measure(bytes + at);
            if (chunk_bytes == 0 || offset + at + chunk_bytes > end) {
                sound = false;
                at++;
                continue;
            }
            g_autoptr(Chunk) chunk = chunk_refer(bytes + at, extent->file, offset + at);
            if (wanted(chunk_info(chunk), user))
                g_ptr_array_add(chunks, g_steal_pointer(&chunk));
            at += chunk_bytes;
        }
        offset += at;
    }
    return sound && offset == end;
}

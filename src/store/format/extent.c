/* Finds the chunks in a stretch of a file by walking from header to header. */
#include "format.h"

/* One read gets the headers of several small chunks, and wastes little on a large one. */
#define READ_BYTES 4096

bool extent_list(const FileExtent *extent, bool (*wanted)(const ChunkInfo *info, const void *user),
                 const void *user, GPtrArray *chunks)
{
    const uint64_t end = extent->offset + extent->size_bytes;
    bool valid = true;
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
                valid = false;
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
    return valid && offset == end;
}

/*
 * Recognises code that a process has copied to other memory at the same addresses, as servers do to
 * get huge pages. The file that it came from still has its names and its unwind tables.
 */
#include "space.h"

#include <string.h>
#include <sys/uio.h>

#include "drilltop/image/code.h"

#define COMPARED_BYTES 1024

static bool holds_same_code(const Space *space, const Backing *copy, Image *image,
                            AddressRange range, uint64_t displacement)
{
    uint8_t in_file[COMPARED_BYTES];
    uint8_t in_memory[COMPARED_BYTES];
    const size_t size_bytes =
        image_read(image, range.start + displacement, in_file, range.end - range.start);
    const struct iovec local = {in_memory, size_bytes};
    const struct iovec remote = {(void *)range.start, size_bytes};
    if (size_bytes == 0)
        return false;
    if (process_vm_readv(space->proc_id, &local, 1, &remote, 1, 0) == (ssize_t)size_bytes)
        return memcmp(in_file, in_memory, size_bytes) == 0;
    /*
     * We may not read the process's memory, so we guess. If /proc listed the file on either side of
     * this mapping, it is a copy. If a record announced the mapping, the file may as well have been
     * unloaded.
     */
    return copy->listed && copy->kind == BACKING_ANONYMOUS;
}

bool remapped_from(const Space *space, const Backing *copy, const Backing *origin, uint64_t address,
                   AddressRange *segment, uint64_t *displacement)
{
    const ElfLayout *layout = &origin->image->layout;
    const uint64_t origin_end = origin->file_offset + (origin->range.end - origin->range.start);
    /* Segments can share a page of the file, so the origin may be a mapping of any of several. */
    for (size_t i = layout->segment_count; i-- > 0;) {
        const ElfExtent *mapped = &layout->segments[i].extent;
        if (mapped->offset >= origin_end ||
            mapped->offset + mapped->size_bytes <= origin->file_offset)
            continue;
        *displacement =
            origin->file_offset - origin->range.start + mapped->address - mapped->offset;
        if (image_holds_data(origin->image, address + *displacement) ||
            layout_extent_from(layout, address + *displacement).size_bytes == 0)
            continue;
        const ElfExtent *code = &layout_segment_at(layout, address + *displacement)->extent;
        *segment = (AddressRange){code->address - *displacement,
                                  code->address + code->size_bytes - *displacement};
        const uint64_t block = address - address % COMPARED_BYTES;
        const AddressRange compared = {MAX(block, segment->start),
                                       MIN(block + COMPARED_BYTES, segment->end)};
        if (holds_same_code(space, copy, origin->image, compared, *displacement))
            return true;
    }
    return false;
}

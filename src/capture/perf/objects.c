#include "objects.h"

#include "../heap/heap.h"

/* On x86-64 and arm64 alike, whatever tag a user's pointer carries. */
#define KERNEL_ADDRESS_SHIFT 56
#define KERNEL_ADDRESS_BITS 0xff

static SampledObject in_image(ObjectKind kind, Image *image, uint64_t address)
{
    return (SampledObject){kind, {image_module(image), address}};
}

SampledObject object_find(Spaces *spaces, struct Heap *heap, const Record *record,
                          uint64_t stack_pointer)
{
    const uint64_t address = record->sample.address;
    if (address >> KERNEL_ADDRESS_SHIFT == KERNEL_ADDRESS_BITS)
        return (SampledObject){OBJECT_KERNEL};
    if (record->pid <= 0)
        return (SampledObject){OBJECT_UNKNOWN};
    HeapBlock block;
    if (heap != NULL && heap_find_block(heap, record->pid, record->time_ns, address, &block))
        return in_image(OBJECT_BLOCK, block.image, block.address);

    const DataPlace place =
        spaces_locate_data(spaces, record->pid, record->time_ns, address, stack_pointer);
    if (place.kind == OBJECT_GLOBAL)
        return in_image(place.kind, place.image, place.address);
    return (SampledObject){place.kind, .path = place.kind == OBJECT_FILE ? place.path : NULL};
}

#include "objects.h"

#include "../heap/heap.h"

/* On x86-64 and arm64 alike, whatever tag a user's pointer carries. */
#define KERNEL_ADDRESS_SHIFT 56
#define KERNEL_ADDRESS_BITS 0xff

SampledObject object_find(Spaces *spaces, struct Heap *heap, const Record *record,
                          uint64_t stack_pointer)
{
    const uint64_t address = record->sample.address;
    if (address >> KERNEL_ADDRESS_SHIFT == KERNEL_ADDRESS_BITS)
        return (SampledObject){OBJECT_KERNEL};
    if (record->pid <= 0)
        return (SampledObject){OBJECT_UNKNOWN};
    SampledObject block = {OBJECT_BLOCK};
    if (heap != NULL &&
        heap_find_allocator(heap, record->pid, record->time_ns, address, &block.location))
        return block;

    const DataPlace place =
        spaces_locate_data(spaces, record->pid, record->time_ns, address, stack_pointer);
    if (place.kind == OBJECT_GLOBAL)
        return (SampledObject){place.kind, {image_module(place.image), place.address}};
    return (SampledObject){place.kind, .path = place.kind == OBJECT_FILE ? place.path : NULL};
}

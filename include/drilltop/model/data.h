/* What a sample says of the data that was touched. Recordings hold these numbers. */
#pragma once

#include <stdint.h>

#define DATA_LINE_SHIFT 6
#define DATA_PAGE_SHIFT 12

typedef enum {
    TOUCH_OTHER = 0, /* the event has an address, and says no more */
    TOUCH_FAULT = 1,
    TOUCH_LOAD = 2,
    TOUCH_STORE = 3,
    TOUCH_KIND_COUNT,
} TouchKind;

/* Where a load or a store found its data. */
typedef enum {
    LEVEL_UNKNOWN = 0,
    LEVEL_L1 = 1,
    LEVEL_FILL_BUFFER = 2, /* it missed L1, but the line was already on its way */
    LEVEL_L2 = 3,
    LEVEL_L3 = 4,
    LEVEL_OTHER_CACHE = 5, /* another core's or another socket's */
    LEVEL_RAM = 6,
    LEVEL_REMOTE_RAM = 7,
    LEVEL_DEVICE = 8, /* I/O, uncached, persistent or CXL memory */
    LEVEL_MISSED = 9, /* only that it missed a cache is known */
    LEVEL_COUNT,
} CacheLevel;

typedef enum {
    OBJECT_UNKNOWN = 0,
    OBJECT_GLOBAL = 1, /* its location is the address in the ELF file */
    OBJECT_HEAP = 2,
    OBJECT_BLOCK = 3, /* its location is the allocator's caller */
    OBJECT_STACK = 4,
    OBJECT_FILE = 5, /* its location's module is the file */
    OBJECT_ANONYMOUS = 6,
    OBJECT_KERNEL = 7,
    OBJECT_KIND_COUNT,
} ObjectKind;

/* All zeros for a sample without an address. */
typedef struct {
    TouchKind kind;
    CacheLevel level;
    ObjectKind object;
    uint32_t latency_cycles; /* 0 where it was not measured */
} Touch;

#define TOUCH_FIELD_BITS 4

/* All but the latency, as a recording's column has it. */
static inline uint64_t touch_pack(Touch touch)
{
    return touch.object | touch.kind << TOUCH_FIELD_BITS | touch.level << (2 * TOUCH_FIELD_BITS);
}

/* A number that this version does not know becomes "unknown". */
static inline uint32_t touch_field(uint64_t packed, uint32_t index, uint32_t count)
{
    const uint32_t value = (packed >> (index * TOUCH_FIELD_BITS)) & ((1U << TOUCH_FIELD_BITS) - 1);
    return value < count ? value : 0;
}

static inline Touch touch_unpack(uint64_t packed, uint64_t latency_cycles)
{
    return (Touch){(TouchKind)touch_field(packed, 1, TOUCH_KIND_COUNT),
                   (CacheLevel)touch_field(packed, 2, LEVEL_COUNT),
                   (ObjectKind)touch_field(packed, 0, OBJECT_KIND_COUNT), (uint32_t)latency_cycles};
}

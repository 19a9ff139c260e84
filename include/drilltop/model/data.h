/*
 * The labels of a sample that has a data address: what was touched, how, and where it was found.
 * The views of memory work on any profile that has them.
 */
#pragma once

#include "drilltop/model/profile.h"

#define DATA_LINE_SHIFT 6
#define DATA_PAGE_SHIFT 12

#define ADDRESS_LABEL "address"
#define ACCESS_LABEL "access"
#define REGION_LABEL "region"
#define OBJECT_LABEL "object"
#define FILE_LABEL "file"
#define LEVEL_LABEL "level"
#define LATENCY_LABEL "latency"

typedef enum {
    ACCESS_OTHER, /* the event has an address, but no kind */
    ACCESS_FAULT,
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_KIND_COUNT,
} AccessKind;

/* Where a load or a store found its data. */
typedef enum {
    LEVEL_UNKNOWN,
    LEVEL_L1,
    LEVEL_FILL_BUFFER, /* it missed L1, but the line was already on its way */
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_OTHER_CACHE, /* another core's or another socket's */
    LEVEL_RAM,
    LEVEL_REMOTE_RAM,
    LEVEL_DEVICE, /* I/O, uncached, persistent or CXL memory */
    LEVEL_MISSED, /* only that it missed a cache is known */
    LEVEL_COUNT,
} CacheLevel;

typedef enum {
    OBJECT_UNKNOWN,
    OBJECT_GLOBAL, /* the label `object` is its address in the ELF file, named after the variable */
    OBJECT_HEAP,
    OBJECT_BLOCK, /* the label `object` is the allocator's caller */
    OBJECT_STACK,
    OBJECT_FILE, /* the label `file` is its path */
    OBJECT_ANONYMOUS,
    OBJECT_KERNEL,
    OBJECT_KIND_COUNT,
} ObjectKind;

/* The values of the labels `access`, `level` and `region`. */
extern const char *const ACCESS_NAMES[ACCESS_KIND_COUNT];
extern const char *const LEVEL_NAMES[LEVEL_COUNT];
extern const char *const REGION_NAMES[OBJECT_KIND_COUNT];

typedef struct {
    AccessKind kind;
    CacheLevel level;
    uint32_t latency_cycles; /* 0 where it was not measured */
} DataAccess;

/* Adds these labels to a description. Page faults have no cache level and no latency. */
void profile_add_data_labels(Profile *profile, bool with_cache);

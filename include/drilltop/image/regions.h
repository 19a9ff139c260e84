/* What lies at a process's data addresses, as of the record being handled. */
#pragma once

#include "drilltop/image/spaces.h"
#include "drilltop/model/data.h"

/* All of it is borrowed until the next spaces_ call. */
typedef struct {
    ObjectKind kind;
    Image *image;     /* for OBJECT_GLOBAL */
    uint64_t address; /* in that image */
    const char *path; /* for OBJECT_FILE */
} DataPlace;

/* A mapping of any kind, which replaces whatever it overlaps. */
void spaces_map_data(Spaces *spaces, int32_t pid, const MapEvent *event);
/* Records of data mappings are missing from now until `until_ns`. */
void spaces_lost_data(Spaces *spaces, uint64_t until_ns);

/* `stack_pointer` is the thread's, or 0. It may read /proc, within a small share of the time. */
DataPlace spaces_locate_data(Spaces *spaces, int32_t pid, uint64_t time_ns, uint64_t address,
                             uint64_t stack_pointer);

/* Finds the copy of a source file that was compiled. */
#pragma once

#include "drilltop/query/code_loader.h"

typedef struct {
    char *path;
    bool has_hash;
    uint64_t hash;
    bool newer_than_binary;
    int64_t recorded_wall_ns;
} SourceRequest;

/* Reads files. It tries each folder with ever shorter ends of the path, and then the path. */
SourceAnswer sources_find(const SourceRequest *request, char *const *folders);

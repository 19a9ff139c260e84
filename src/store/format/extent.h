/* Finds the chunks in a stretch of a file that an index has spoken for. */
#pragma once

#include "format.h"

/*
 * Adds to `chunks` those that `wanted` accepts, reading only headers. False where part of the
 * stretch is no chunk, or cannot be read.
 */
bool extent_list(const FileExtent *extent, bool (*wanted)(const ChunkInfo *label, const void *user),
                 const void *user, GPtrArray *chunks);

/* The limits that a chunk can pass, in the words of a reader's notice. format.h has their values.
 */
#pragma once

#include "drilltop/model/run.h"
#include "drilltop/store/chunk.h"

#define LIMITS(ROW)                                                         \
    ROW(PAYLOAD, "16 MiB in a chunk")                                       \
    ROW(RATIO, "256 bytes unpacked for each byte of a chunk")               \
    ROW(TIME, "2^62 ns on the clock")                                       \
    ROW(ROWS, "32,768 rows or intervals in a chunk")                        \
    ROW(ENTRIES, "1,048,576 entries in a table")                            \
    ROW(SKIPPED, "256 skipped ids for each byte of a segment's dictionary") \
    ROW(DICTIONARY, "256 MiB of memory for a segment's dictionary")         \
    ROW(DEPTH, "8,192 frames in a stack")                                   \
    ROW(LEVELS, "64 inlined levels in a frame")                             \
    ROW(STRING, "4,096 bytes in a string")                                  \
    ROW(PROFILES, "64 profiles")                                            \
    ROW(METRICS, "65,536 metrics at one time")                              \
    ROW(METRIC_IDS, "1,048,576 metrics in all")                             \
    ROW(CODE, "512 KiB of code in a function")                              \
    ROW(VALUES, "262,144 values in a chunk's JSON")                         \
    ROW(SERIES, "64 MiB of memory for metrics, and 1 KiB more for each byte of theirs")

#define LIMIT_NAME(name, text) LIMIT_##name,
typedef enum {
    LIMIT_NONE,
    LIMITS(LIMIT_NAME)
} Limit;

/* A sentence, or NULL for LIMIT_NONE and for a number that is no limit's. */
const Notice *limit_notice(Limit limit);

/* Notes in the chunk which limit made a decoder reject it. Any thread may. Returns false. */
bool chunk_refuse(const Chunk *chunk, Limit limit);
/* What chunk_refuse() noted, or LIMIT_NONE. */
Limit chunk_refusal(const Chunk *chunk);
/* The limit for which chunk_measure() has rejected these bytes, if they are a header at all. */
Limit chunk_header_refusal(const uint8_t *header);

/*
 * Gives ids to metrics and encodes CHUNK_METRICS. A metric that is no longer read, such as a
 * removed interface's, is forgotten, and gets a new id if it returns.
 */
#pragma once

#include "meta.h"

/* About what a store spends on a metric's descriptor. */
#define METRIC_MEMORY_BYTES 512

typedef struct ReadingEncoder ReadingEncoder;

typedef struct {
    uint64_t added;   /* metrics that were given an id */
    uint64_t refused; /* readings of new metrics that came while there were MAX_METRICS */
} ReadingCounts;

ReadingEncoder *readings_new(void);
void readings_free(ReadingEncoder *encoder);

/* Returns false once the chunk is full and has to be taken. */
bool readings_add(ReadingEncoder *encoder, TimeRange interval, const Reading *readings,
                  size_t count);
/* Since the last call. */
ReadingCounts readings_take_counts(ReadingEncoder *encoder);
/* What is new since the last chunk, or NULL. */
Chunk *readings_take_chunk(ReadingEncoder *encoder, uint32_t segment);

/* A JSON array of some descriptors that have yet to be sent; empty once there are no more. */
json_t *readings_take_descriptors(ReadingEncoder *encoder);
/* Marks the last interval's metrics as unsent, and forgets all others. Take the chunk first. */
void readings_resend_descriptors(ReadingEncoder *encoder);

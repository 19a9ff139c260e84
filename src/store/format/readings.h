/* Gives ids to metrics and encodes CHUNK_METRICS. */
#pragma once

#include "meta.h"

typedef struct ReadingEncoder ReadingEncoder;

ReadingEncoder *readings_new(void);
void readings_free(ReadingEncoder *encoder);

/* Returns false once the chunk is full and has to be taken. */
bool readings_add(ReadingEncoder *encoder, TimeRange interval, const Reading *readings,
                  size_t count);
/* What is new since the last chunk, or NULL. */
Chunk *readings_take_chunk(ReadingEncoder *encoder, uint32_t segment);

/* A JSON array of some descriptors that have yet to be sent; empty once there are no more. */
json_t *readings_take_descriptors(ReadingEncoder *encoder);
void readings_resend_descriptors(ReadingEncoder *encoder);
/* Forgets the metrics without a reading since the last call, such as a removed interface's. */
void readings_forget_idle(ReadingEncoder *encoder);

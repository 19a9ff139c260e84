/* Messages about events that are not in the data: a trigger fired, or the input stream ended. */
#pragma once

#include "drilltop/store/chunk.h"
#include "view.h"

/* Starts zeroed. */
typedef struct {
    GQueue lines; /* the latest, newest first */
    uint32_t unread;
    uint64_t last_chunk_ns; /* when the last chunk came */
    bool saw_end_chunk;
} Alerts;

/* Takes the lines that wait in UiOptions, and shows them. Call it for each frame. */
void alerts_check(App *app);
void alerts_note_chunk(Alerts *alerts, const Chunk *chunk);
/* Says how a stream from another process has ended. */
void alerts_end_stream(App *app);
/* How long such a stream has been silent, once that is longer than it should be; else 0. */
uint64_t alerts_silence_ns(App *app);
void alerts_clear(Alerts *alerts);

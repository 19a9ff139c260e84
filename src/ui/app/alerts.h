/* What happens while the screen runs and is no part of the data: triggers, and a stream's health.
 */
#pragma once

#include "drilltop/store/chunk.h"
#include "view.h"

/* All zeros is none. */
typedef struct {
    GQueue lines; /* the latest, newest first */
    uint32_t unread;
    uint64_t last_chunk_ns; /* when the last chunk came */
    bool saw_end_chunk;
} Alerts;

/* Takes the lines that are waiting, and says them. Call it for each frame. */
void alerts_check(App *app);
void alerts_note_chunk(Alerts *alerts, const Chunk *chunk);
/* Says how a stream from another process has ended. */
void alerts_end_stream(App *app);
/* How long such a stream has been silent, once that is longer than it should be; else 0. */
uint64_t alerts_silence_ns(App *app);
void alerts_clear(Alerts *alerts);

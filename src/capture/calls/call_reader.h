/* Reads one process's call trees, and writes what has changed in them as samples. */
#pragma once

#include "../preload/frames.h"

/* What the readers of all processes share. */
typedef struct {
    PreloadServer *server;
    PreloadFrames *frames;
    bool has_profiles; /* they are added with the first call, so that neither is ever empty */
    uint32_t calls_profile;
    uint32_t time_profile;
    uint64_t calls; /* since the last poll */
} CallsContext;

typedef struct CallReader CallReader;

CallReader *call_reader_new(CallsContext *context, PreloadClient *client);
void call_reader_free(CallReader *reader);

/* The samples cover the time since the last read. */
void call_reader_read(CallReader *reader, uint64_t now_ns);

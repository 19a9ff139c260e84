/* Reads one process's call trees, and writes what has changed in them as samples. */
#pragma once

#include "../preload/frames.h"

/* What the readers of all processes share. */
typedef struct {
    Host *host;
    Frames *frames;
    bool has_profiles; /* they are added with the first call, so that neither is ever empty */
    uint32_t calls_profile;
    uint32_t time_profile;
    uint64_t calls; /* since the last poll */
} CallBooks;

typedef struct Contexts Contexts;

Contexts *contexts_new(CallBooks *books, Guest *guest);
void contexts_free(Contexts *contexts);

/* The samples cover the time since the last read. */
void contexts_read(Contexts *contexts, uint64_t now_ns);

/* --count: counts calls with uprobes, and reads a counter per function and thread at each poll. */
#pragma once

#include "../sink/namer.h"
#include "../tasks/registry.h"

typedef struct {
    const char *const *patterns; /* NULL-terminated */
    const int32_t *pids;         /* of processes, each once */
    size_t pid_count;
    const char *program; /* what the one pid has yet to exec; NULL for running processes */
    const SymbolOptions *symbols;
} CountsOptions;

typedef struct Counts Counts;

/* The writer and the namer must outlive it. */
Counts *counts_start(const CountsOptions *options, Registry *registry, Writer *writer, Namer *namer,
                     GError **error);
/* After the last poll. */
void counts_free(Counts *counts);

/* A PollCallback whose `user` is the Counts. */
void counts_poll(TimeRange interval, GArray *readings, void *user);

/* Finds the functions that the patterns after --count name. */
#pragma once

#include "drilltop/capture/sink.h"
#include "drilltop/image/spaces.h"
#include "drilltop/symbol/options.h"

/* The kernel takes tens of milliseconds to remove each. */
#define TARGETS_MAX 64

typedef struct {
    Image *image;
    uint64_t address;
    char *name;
} CountTarget;

/* Each adds to `files`, an array that owns Images: a program and the libraries that it needs… */
void targets_add_program(GPtrArray *files, const char *program);
/* …or all that a process has mapped. `spaces` must outlive the images. */
void targets_add_process(GPtrArray *files, Spaces *spaces, int32_t pid);

/* A GArray of CountTarget, or NULL unless every pattern has one. */
GArray *targets_find(const char *const *patterns, const GPtrArray *files,
                     const SymbolOptions *symbols, Sink *sink, GError **error);

/* A window's samples, added up by thread and stack, in tables like those of profile.proto. */
#pragma once

#include "drilltop/report/window.h"

typedef struct {
    const char *function;
    const char *file;
    uint32_t number;
} PprofLine;

typedef struct {
    const char *path;
    const char *build_id;
    uint64_t address;
    uint32_t first_line; /* an id; the innermost function comes first */
    uint32_t line_count;
} PprofLocation;

/* One of a sample's labels. Labels form linked lists, whose tails samples share. */
typedef struct {
    uint32_t next; /* 0 at the end */
    const char *key;
    const char *text; /* NULL for a number */
    uint64_t number;
} PprofLabel;

/* A thread, with one combination of the profile's labels. */
typedef struct {
    const char *process_name;
    const char *thread_name;
    const char *cgroup;
    const char *unit;
    uint32_t labels; /* the id of the first, or 0 */
    int32_t pid;
    int32_t tid;
    uint64_t weight;
} PprofThread;

/* Stacks form a tree whose roots are threads. */
typedef struct {
    uint32_t parent;   /* 0 for a thread */
    uint32_t location; /* or the thread's id */
    uint64_t samples;
    uint64_t weight;
} PprofNode;

/* An id is a position in one of these tables, counted from 1. */
typedef struct {
    GStringChunk *strings; /* raw bytes; equal texts have one address */
    GArray *lines;
    GArray *locations;
    GArray *labels;
    GArray *threads;
    GArray *nodes;
} PprofSamples;

#define PPROF_ROW(table, Type, id) (&g_array_index((table), Type, (id)-1))

PprofSamples *pprof_samples_new(const Window *window);
void pprof_samples_free(PprofSamples *samples);

/*
 * A server makes a series of each combination of a sample's text labels. The `most` heaviest stay.
 * As many again lose the thread's name and the profile's labels, and the rest become the process
 * "[others]".
 */
void pprof_samples_limit_series(PprofSamples *samples, uint32_t most);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PprofSamples, pprof_samples_free)

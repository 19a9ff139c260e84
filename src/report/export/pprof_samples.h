/* A window's samples, added up by thread and stack, in tables like those of profile.proto. */
#pragma once

#include "drilltop/report/window.h"

/* Every id is a position in its table, counted from 1. The string with id 0 is "". */
typedef struct {
    uint32_t path;
    uint32_t build_id;
} PprofMapping;

typedef struct {
    uint32_t name;
    uint32_t file;
} PprofFunction;

typedef struct {
    uint32_t function;
    uint32_t number;
} PprofLine;

typedef struct {
    uint32_t mapping;
    uint64_t address;
    uint32_t first_line; /* an id; the innermost function comes first */
    uint32_t line_count;
} PprofLocation;

/* One of a sample's labels, in a list that those of other samples may share. */
typedef struct {
    uint32_t next; /* 0 at the end */
    uint32_t key;
    uint32_t text; /* or, where this is 0, the number */
    uint64_t number;
} PprofLabel;

/* A thread, with one combination of the profile's labels. */
typedef struct {
    uint32_t process_name;
    uint32_t thread_name;
    uint32_t cgroup;
    uint32_t unit;
    uint32_t labels; /* the first, or 0 */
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

typedef struct {
    GPtrArray *strings; /* raw; indexed by id */
    GHashTable *string_ids;
    GArray *mappings;
    GArray *functions;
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

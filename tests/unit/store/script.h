/* Writes made-up runs through the real writer, for tests that need exact answers. */
#pragma once

#include "drilltop/store/store.h"
#include "drilltop/store/writer.h"

#define SCRIPT_START_NS (1000 * NS_PER_S)
#define SCRIPT_WALL_NS (INT64_C(1700000000) * (int64_t)NS_PER_S)

typedef struct {
    Writer *writer;
    Store *store;       /* gets every chunk, as a live screen's would */
    GPtrArray *chunks;  /* all of them, in order */
    uint32_t profile;   /* "cpu" */
    GPtrArray *symbols; /* a frame's text by its address */
    bool refusing;      /* the sink drops what it is given */
} Script;

Script *script_new(uint64_t segment_bytes, uint64_t history_bytes);
/* The same with another first profile. */
Script *script_new_of(const Profile *profile, uint64_t segment_bytes, uint64_t history_bytes);
void script_free(Script *script);

uint64_t script_ns(uint64_t since_start_ms);
TimeRange script_range(uint64_t from_ms, uint64_t to_ms);
/* A single-threaded process. */
Task script_task(int32_t pid, const char *name);

/*
 * `folded` is "main;work;leaf", root first. "lib:copy" is in lib.so rather than app, "work+step"
 * has step inlined, "?" is a stripped address, and a leading "…;" marks a truncated stack.
 */
void script_sample(Script *script, Sample sample, const Task *task, const char *folded);
/* Saves the chunks so far as a file in the temporary folder. For the caller to unlink and free. */
char *script_write_file(const Script *script);

/* Every sample of the window as "TIME PID CPU WEIGHT STACK" lines, for comparing stores. */
char *script_dump(Store *store, TimeRange window);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)

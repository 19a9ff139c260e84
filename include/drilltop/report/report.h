/*
 * The report module prints the query module's results for the commands that read a recording. It
 * writes to the stream that it is given, and computes no figures of its own.
 *
 * Each report describes its content once, as a *document* of facts and tables
 * (src/report/document.h), which is then printed as text, JSON or CSV; docs/reference/reports.md
 * has the keys. The formats of other tools are in src/report/export.
 *
 * A failed write stays in the stream's error flag, which the caller checks when it closes the
 * stream.
 */
#pragma once

#include <stdio.h>

#include "drilltop/query/calltree.h"
#include "drilltop/query/hotspots.h"
#include "drilltop/query/processes.h"
#include "drilltop/report/window.h"

typedef enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
} Format;

typedef struct {
    FILE *file;
    Format format;
    bool ascii;     /* text keeps to ASCII */
    uint64_t limit; /* rows of the main table; 0 is all */
} Output;

void report_info(const Output *output, Store *store);

/*
 * The NULL-terminated metrics over the intervals that touch `range`. Text gives a summary of each,
 * and the single values only with `list_values`.
 */
void report_counters(const Output *output, const Store *store, const Metric *const *metrics,
                     TimeRange range, bool list_values);

void report_hotspots(const Output *output, const Window *window, GroupBy group);

void report_processes(const Output *output, const Store *store, TimeRange window,
                      const ProcessTable *table);

typedef struct {
    const char *direction; /* "top-down", "bottom-up", "callers" or "callees" */
    uint64_t max_depth;    /* 0 is any */
    double min_percent;    /* of the tree's total */
} TreeOptions;

/* The output's limit keeps the heaviest nodes. */
void report_tree(const Output *output, const Window *window, const CallTree *tree,
                 const TreeOptions *options);
void report_critical_path(const Output *output, const Window *window, const CallTree *tree);

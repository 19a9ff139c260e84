/*
 * Writes a window in the formats of other tools: stacks for profile viewers, and metrics for
 * Prometheus. Each format is one file in src/report/export and one Exporter in its table. Failed
 * writes are left as in report.h.
 */
#pragma once

#include <stdio.h>

#include "drilltop/report/window.h"

#define EXPORT_MAX_LABELS 16
#define EXPORT_MAX_LABEL_BYTES 1024

typedef struct {
    char *key;   /* as Prometheus allows it */
    char *value; /* safe text, never empty */
} ExportLabel;

typedef struct {
    const Window *window;         /* it has a tally only for a format of stacks */
    const Metric *const *metrics; /* for the other formats; NULL-terminated */
    const GArray *labels;         /* of ExportLabel */
} Export;

typedef enum {
    EXPORT_STACKS,
    EXPORT_SERIES, /* each metric's values over time */
    EXPORT_LATEST, /* one value of each metric, in a file that another program reads at any time */
} ExportKind;

typedef struct {
    const char *name;
    const char *alias;  /* another name that people know it by */
    const char *suffix; /* of a file in this format */
    void (*write)(FILE *file, const Export *export);
    ExportKind kind;
    bool binary;
    bool labelled;
    /* The same samples as an array of GBytes, each a file that a server accepts. May be NULL. */
    GPtrArray *(*split)(const Export *export);
} Exporter;

/* The first is the default. NULL past the last. */
const Exporter *exporter_at(uint32_t index);

/*
 * The ExportLabels for the user's KEY=VALUE pairs (NULL-terminated, or NULL), and `host` unless a
 * pair names it. An empty value leaves its label out. Fails with ERROR_USAGE.
 */
GArray *export_labels(const char *const *pairs, const char *host, GError **error);
/* The text with `_` for each byte that Prometheus allows in no name, for the caller to free. */
char *export_identifier(const char *raw);
/* How many of the window's points get a later time than their own, since the clock stepped back. */
size_t export_count_delayed(const Window *window);

/* What `annotate`, `loops` and `addresses` print; docs/reference/reports.md has the keys. */
#pragma once

#include "drilltop/query/histogram.h"
#include "drilltop/query/hot_loops.h"
#include "drilltop/query/listing.h"
#include "drilltop/report/report.h"

typedef enum {
    SHOW_LINES = LISTING_SOURCE,
    SHOW_MIXED = LISTING_MIXED,
    SHOW_INSTRUCTIONS = LISTING_ASSEMBLY,
    SHOW_BLOCKS = LISTING_BLOCKS,
    SHOW_LOOPS,
    SHOW_USUAL, /* in text lines, instructions and loops; in CSV instructions */
} Show;

/* JSON has every table, whatever `show` says. The output's limit keeps the hottest rows. */
void report_annotation(const Output *output, const Window *window, const Annotation *annotation,
                       Show show);
/* The control-flow graph, for Graphviz. */
void report_annotation_dot(FILE *file, const Annotation *annotation);

void report_hot_loops(const Output *output, const Window *window, const HotLoops *loops);
/* `buckets` are those of histogram_count(). */
void report_histogram(const Output *output, const Window *window, const char *module,
                      const GArray *buckets);

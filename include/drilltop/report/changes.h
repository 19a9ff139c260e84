/* The reports on what changed. Failed writes are left as in report.h. */
#pragma once

#include "drilltop/query/diff.h"
#include "drilltop/report/report.h"

/*
 * The window's incidents among the NULL-terminated metrics, each explained by the samples that pass
 * its filter: those of its profile or, with none, of the metric's own. It needs no tally. The
 * output's limit counts incidents, and the largest come first unless they are wanted `by_time`.
 */
void report_spikes(const Output *output, const Window *window, const Metric *const *metrics,
                   bool by_time);

/* Both windows have a tally of one unit, or neither has one. */
Diff windows_to_diff(const Window *before, const Window *after);
void report_diff(const Output *output, const Window *before, const Window *after, GroupBy group);
/* The later window's flame graph in SVG, coloured by change. Both windows need a tally. */
void report_diff_flame(FILE *file, const Window *before, const Window *after);

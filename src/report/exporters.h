/* The rows of the table in export.c. */
#pragma once

#include "drilltop/report/export.h"

void folded_write(FILE *file, const Window *window);
void pprof_write(FILE *file, const Window *window);
void perf_script_write(FILE *file, const Window *window);
void flamegraph_write(FILE *file, const Window *window);

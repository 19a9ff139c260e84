/* The rows of the table in export.c. */
#pragma once

#include "drilltop/report/export.h"

void folded_write(FILE *file, const Export *export);
void pprof_write(FILE *file, const Export *export);
GPtrArray *pprof_split(const Export *export);
void perf_script_write(FILE *file, const Export *export);
void flamegraph_write(FILE *file, const Export *export);
void openmetrics_write(FILE *file, const Export *export);
void textfile_write(FILE *file, const Export *export);

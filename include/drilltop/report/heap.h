/* What `drilltop heap` prints. */
#pragma once

#include "drilltop/query/heap.h"
#include "drilltop/report/report.h"

/* The output's limit is on the owners of each figure. */
void report_heap(const Output *output, const Window *window, const HeapSummary *summary);

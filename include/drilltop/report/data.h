/* The views of data addresses. */
#pragma once

#include "drilltop/query/data.h"
#include "drilltop/report/report.h"

/* The window's profile has addresses. `by` is the grouping that was asked for, or NULL. */
void report_data(const Output *output, const Window *window, DataView view, const char *by);

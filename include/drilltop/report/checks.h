/* What `doctor` prints; docs/guides/troubleshooting.md has the keys. */
#pragma once

#include "drilltop/model/check.h"
#include "drilltop/report/report.h"

/* `machine` is one line about the program, the kernel and the user. */
void report_checks(const Output *output, const char *machine, const GArray *checks);

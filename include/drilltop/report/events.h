/* What `stat`, `events` and `profiles` print; docs/reference/reports.md has the keys. */
#pragma once

#include "drilltop/model/event.h"
#include "drilltop/report/report.h"

void report_stat(const Output *output, const CommandUsage *measured);
void report_events(const Output *output, const EventInfo *events, size_t count);
void report_event_sets(const Output *output, const EventSet *sets, size_t count);

/* Reads perf's tracing data, the only place where some captures name their tracepoints. */
#pragma once

#include "events.h"

/* Names the tracepoint events that have no name yet, as "sched:sched_switch". */
void tracepoints_name_events(Events *events, Cursor tracing_data);

/* The events that perf's names, sysfs and libpfm4 offer, and whether each opens. */
#pragma once

#include "drilltop/model/event.h"

/*
 * A GArray of EventInfo, each event before its unit masks. The pattern is a part of a name or a
 * description, or a glob over names, in any letter case; NULL is all. One that starts with "PMU::"
 * lists libpfm4's events for that model of CPU, even on another.
 */
GArray *event_catalog(const char *pattern, const char *pmu_folder);

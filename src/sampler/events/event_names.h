/* The three places where event names come from: perf's own list, sysfs and libpfm4. */
#pragma once

#include "drilltop/sampler/event.h"

#define MAX_PRECISION 3

/* perf's own names: generic and cache events, raw codes and tracepoints. */
bool generic_encode(const char *name, struct perf_event_attr *attr);
void generic_list(GPtrArray *names);
/* What one of the listed names counts. For the caller to free. */
char *generic_describe(const char *name);

/* What sysfs says of a PMU. */
typedef struct {
    char *name;
    char *folder;
    char *cpus; /* set only for the core PMUs of machines that can be hybrid */
    uint32_t type;
} Pmu;

GArray *pmu_scan(const char *pmu_folder);
/* Whether the PMU has an event of that name, in any letter case. */
bool pmu_has_event(const Pmu *pmu, const char *name);
/* Applies "event=0x3c,inv,mem-loads,period=1000". With no PMU, only what needs no format. */
bool pmu_apply_terms(const Pmu *pmu, const char *terms, struct perf_event_attr *attr,
                     GError **error);
void pmu_list(const Pmu *pmu, GPtrArray *names);

/* Returns false with no error where libpfm4 does not know the event at all. */
bool libpfm_encode(const char *spec, struct perf_event_attr *attr, GError **error);
/* The events of this machine, or those of the PMU that `spec` names. */
void libpfm_list(const char *spec, GPtrArray *names);

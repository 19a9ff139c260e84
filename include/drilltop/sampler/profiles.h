/* The descriptions of the profiles that perf events give, live or imported. */
#pragma once

#include <linux/perf_event.h>

#include "drilltop/model/profile.h"

#define CPU_PROFILE "cpu"
#define FAULT_LABEL "fault"

/* Completes a profile that has its name, source and unit, for samples of this event. */
void profile_describe_event(Profile *profile, const struct perf_event_attr *attr);
/* The profile of minor and major faults together. */
Profile profile_of_faults(void);
/* The value of FAULT_LABEL for samples of this event, or NULL. */
const char *fault_label_of_event(const struct perf_event_attr *attr);

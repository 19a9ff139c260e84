/* The events whose samples have data addresses. */
#pragma once

#include "event_names.h"

bool memory_is_fault_event(const struct perf_event_attr *attr);

/* What mem-loads and mem-stores ask for; ACCESS_OTHER for any other name. */
AccessKind memory_kind_named(const char *name);
/* A SPEC for AMD's IBS, which samples all operations; NULL without IBS. `terms` may be NULL. */
char *memory_spell_ibs(const GArray *pmus, const char *terms, const char *modifiers);

/* Makes the encoding of `spec` ask for all that its event can say of data. */
void memory_complete(Encoding *encoding, const char *spec, const GArray *pmus);

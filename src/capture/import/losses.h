/* Turns perf's records of lost samples and of throttling into gaps. Records come in time order. */
#pragma once

#include "drilltop/sampler/batch.h"

typedef struct LossTracker LossTracker;

/* It calls `on_gap` with no record. */
LossTracker *losses_new(BatchVisitor on_gap, void *user);
void losses_free(LossTracker *tracker);

/* Takes every record of a source that has a profile. */
void losses_note(LossTracker *tracker, const RecordSource *source, const Record *record);
/* Takes the total that perf writes for an event at the end, which includes the noted losses. */
void losses_note_total(LossTracker *tracker, const RecordSource *source, uint64_t lost);
/* Reports the gaps that are still open. */
void losses_finish(LossTracker *tracker, uint64_t end_ns);

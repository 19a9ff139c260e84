/* Turns perf's records of lost samples and of throttling into gaps. Records come in time order. */
#pragma once

#include "drilltop/sampler/batch.h"

typedef struct LossBook LossBook;

/* It calls `on_gap` with no record. */
LossBook *losses_new(BatchVisitor on_gap, void *user);
void losses_free(LossBook *book);

/* Takes every record of a source that has a profile. */
void losses_note(LossBook *book, const Source *source, const Record *record);
/* Takes the total that perf writes for an event at the end, which includes the noted losses. */
void losses_note_total(LossBook *book, const Source *source, uint64_t lost);
/* Reports the gaps that are still open. */
void losses_finish(LossBook *book, uint64_t end_ns);

/* Scales up the weights of a sampled event that shares a counter, and so runs part of the time. */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/sampler/batch.h"

/* Starts as zeros. */
typedef struct {
    IdMap ids;     /* by profile and CPU */
    GArray *times; /* those of the last sample */
} MultiplexScaling;

/* The sample's period, scaled by what its event missed since the sample before on that CPU. */
uint64_t multiplex_scale(MultiplexScaling *scaling, const RecordSource *source,
                         const Record *record);
void multiplex_clear(MultiplexScaling *scaling);

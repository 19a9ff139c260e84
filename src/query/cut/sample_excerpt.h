/* Copies a store's samples and losses to a writer, with the names and the code that they need. */
#pragma once

#include "drilltop/query/save.h"
#include "drilltop/store/writer.h"

typedef struct SampleCopy SampleCopy;

/* The writer has the store's profiles, with the same ids. */
SampleCopy *sample_copy_new(Store *store, const Excerpt *excerpt, TimeRange range, Writer *writer);
void sample_copy_free(SampleCopy *copy);

/* Slices come in order, and together they cover the range. */
void sample_copy_slice(SampleCopy *copy, TimeRange slice);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleCopy, sample_copy_free)

/* What a sample's data is called, and whether a filter wants it. */
#pragma once

#include "drilltop/query/data.h"

/* The name may be built in `scratch`. */
DataObject object_of_sample(const Dictionary *dictionary, const SampleBlock *block, size_t index,
                            GString *scratch);

bool data_filter_is_set(const DataFilter *filter);
bool data_filter_accepts(const DataFilter *filter, const Dictionary *dictionary,
                         const SampleBlock *block, size_t index, GString *scratch);

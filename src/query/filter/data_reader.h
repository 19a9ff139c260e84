/* Reads the labels that say which data a sample touched; model/data.h has their meaning. */
#pragma once

#include "drilltop/query/data.h"

typedef struct DataReader DataReader;

/* For the samples of one dictionary. The profile may lack any of the labels. */
DataReader *data_reader_new(const Profile *profile, const Dictionary *dictionary);
void data_reader_free(DataReader *reader);

/* 0 for none. */
uint64_t data_read_address(const DataReader *reader, const SampleBlock *block, size_t index);
DataAccess data_read_access(const DataReader *reader, const SampleBlock *block, size_t index);
/* The name may be built in `scratch`. */
DataObject data_read_object(const DataReader *reader, const SampleBlock *block, size_t index,
                            GString *scratch);
/* A number that, within the dictionary, is equal only for samples of the same object. */
uint64_t data_read_object_key(const DataReader *reader, const SampleBlock *block, size_t index);

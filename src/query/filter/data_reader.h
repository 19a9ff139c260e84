/* Reads the labels that say which data a sample touched; model/data.h has their meaning. */
#pragma once

#include "drilltop/query/data.h"

/* All zeros before the first dictionary. */
typedef struct {
    const Dictionary *dictionary;
    int32_t address, access, region, object, file, level, latency; /* the labels' indexes, or -1 */
    /* What each id of a string means as an AccessKind, an ObjectKind and a CacheLevel. */
    uint8_t *accesses, *regions, *levels;
} DataReader;

/* Starts on a dictionary, and lets go of the one before. The profile may lack any of the labels. */
void data_reader_begin(DataReader *reader, const Profile *profile, const Dictionary *dictionary);
void data_reader_clear(const DataReader *reader);

DataAccess data_read_access(const DataReader *reader, const SampleBlock *block, size_t index);
/* The name may be built in `scratch`. */
DataObject data_read_object(const DataReader *reader, const SampleBlock *block, size_t index,
                            GString *scratch);
/* A number that, within the dictionary, is equal only for samples of the same object. */
uint64_t data_read_object_key(const DataReader *reader, const SampleBlock *block, size_t index);

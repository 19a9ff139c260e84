/* Reads the allocations, releases and peaks that model/heap.h describes. */
#pragma once

#include "drilltop/model/heap.h"
#include "drilltop/store/store.h"

/* Cohorts are numbered afresh in each run of a folder. */
typedef struct {
    uint64_t id;
    uint32_t run;
} CohortKey;

/* Only `store` is set at first. */
typedef struct {
    const Store *store;
    const Profile *profile;
    int32_t entry, cohort, peak; /* the labels' indexes, or -1 */
    uint8_t *entries;            /* a HeapEntry for each id of a string */
} EntryReader;

/* Starts on a dictionary, and lets go of the one before. */
void entry_reader_begin(EntryReader *reader, const Profile *profile, const Dictionary *dictionary);
void entry_reader_clear(EntryReader *reader);

/* ENTRY_KIND_COUNT where damage has made it unknown. */
HeapEntry entry_kind(const EntryReader *reader, const SampleBlock *block, size_t index);
CohortKey entry_cohort(const EntryReader *reader, const SampleBlock *block, size_t index);

/* The profile that holds every cohort and its releases, or NULL. */
const Profile *entries_of_cohorts(const Store *store);

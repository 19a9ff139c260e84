/*
 * The scan that all views of data share. It resolves each sample's object, instruction and process,
 * and hands the sample to the view. The views are declared at the end.
 */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/query/data.h"

typedef struct DataNames DataNames;

/* A sample with an address. Equal things have equal pointers, which last as long as the survey. */
typedef struct {
    Sample sample;
    uint64_t address;
    DataAccess access;
    const DataObject *object;
    const DataSite *site;
    const DataProcess *process;
    int32_t tid;
} DataSample;

typedef struct {
    DataSurvey *survey;
    Store *store;
    const Query *query;
    DataGrid grid;
} DataScan;

DataNames *data_names_new(void);
void data_names_free(DataNames *names);

/* Also sets the survey's totals. */
void data_scan_samples(const DataScan *scan, void (*visit)(const DataSample *visit, void *user),
                       void *user);
void data_amount_add(DataAmount *amount, const DataSample *visit);

/* The key's place in `rows`, which gains a row of zeros where the key is new. */
static inline uint32_t find_row(IdMap *ids, GArray *rows, uint64_t wide, uint32_t narrow)
{
    const uint32_t id = idmap_intern(ids, wide, narrow, rows->len + 1);
    if (id > rows->len)
        g_array_set_size(rows, id);
    return id - 1;
}

/* Adds the key to a set, and returns whether it was not there yet. */
static inline bool is_new(IdMap *seen, uint64_t wide, uint32_t narrow)
{
    const uint32_t count = seen->count;
    return idmap_number(seen, wide, narrow) > count;
}

/* Finds the heaviest candidate, such as a function, for each row. All zeros is empty. */
typedef struct {
    IdMap ids;
    GArray *sums;
} VoteCounts;

/* Returns the candidate's votes in that row so far. */
uint64_t votes_add(VoteCounts *counts, uint32_t row, uint64_t candidate, uint64_t votes);
/* Adds the votes, and returns whether no other candidate of the row now has more. */
bool votes_take_lead(VoteCounts *counts, uint32_t row, const void *candidate, uint64_t votes);
void votes_clear(VoteCounts *counts);

#define SPOTS_BY_OBJECT 0

/* Of DataSpot, heaviest first: by object, or by stretches of 1 << `shift` bytes. */
GArray *spots_list(const DataScan *scan, uint32_t shift);
void latency_fill(const DataScan *scan);
void strides_fill(const DataScan *scan);
void working_set_fill(const DataScan *scan);
void heat_map_fill(const DataScan *scan);

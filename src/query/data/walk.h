/* The pass over the samples that every view of data makes, and the views themselves. */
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
} Visit;

typedef struct {
    DataSurvey *survey;
    Store *store;
    const Query *query;
    DataGrid grid;
} Walk;

DataNames *data_names_new(void);
void data_names_free(DataNames *names);

/* Also sets the survey's totals. */
void walk_samples(const Walk *walk, void (*visit)(const Visit *visit, void *user), void *user);
void amount_add(DataAmount *amount, const Visit *visit);

/* The key's place in `rows`, which gains a row of zeros where the key is new. */
static inline uint32_t walk_row(IdMap *ids, GArray *rows, uint64_t wide, uint32_t narrow)
{
    const uint32_t id = idmap_intern(ids, wide, narrow, rows->len + 1);
    if (id > rows->len)
        g_array_set_size(rows, id);
    return id - 1;
}

/* Adds up votes for pairs of a row and a candidate. All zeros is none yet. */
typedef struct {
    IdMap ids;
    GArray *sums;
} Ballot;

/* Returns the candidate's votes in that row so far. */
uint64_t ballot_add(Ballot *ballot, uint32_t row, uint64_t candidate, uint64_t votes);
void ballot_clear(Ballot *ballot);

/* A process's number among those of the survey, for keys. */
uint32_t process_number(const DataProcess *process);

#define SPOTS_BY_OBJECT 0

/* Of DataSpot, heaviest first: by object, or by stretches of 1 << `shift` bytes. */
GArray *spots_list(const Walk *walk, uint32_t shift);
void latency_fill(const Walk *walk);
void strides_fill(const Walk *walk);
void working_set_fill(const Walk *walk);
void heat_map_fill(const Walk *walk);

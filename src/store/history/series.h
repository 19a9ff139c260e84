/*
 * The metrics that a store knows, and the pages with their values. A recording can give one metric
 * several ids, so each name gets a key of its own, which is what the pages go by.
 */
#pragma once

#include "drilltop/model/metric.h"
#include "pages.h"

typedef struct {
    uint32_t key;  /* of its columns in the pages */
    Metric metric; /* its name is NULL until it is described */
    uint32_t latest_id;
    uint64_t serial;  /* its place among all that were ever described, from 1 */
    uint64_t seen_ns; /* when it was last described or given values */
} StoredMetric;

typedef struct {
    PageSet *pages;
    uint32_t next_key;
    uint64_t last_serial;
    uint64_t now_ns;    /* how far the data reaches */
    bool overflowed;    /* a new metric was left out because there were MAX_TABLE_ENTRIES */
    GHashTable *by_key; /* owns every StoredMetric */
    GHashTable *by_id;
    GHashTable *by_name;
    GPtrArray *described; /* in order of appearance */
} SeriesSet;

SeriesSet *series_new(void);
SeriesSet *series_copy(const SeriesSet *set);
void series_free(SeriesSet *set);

/* Values may come before their descriptor. Ids of one name share a series. */
void series_describe(SeriesSet *set, uint32_t id, const Metric *metric);
/* Drops the pages that end by `time_ns`, and the metrics that were last seen before it. */
void series_drop_before(SeriesSet *set, uint64_t time_ns);
uint64_t series_memory_bytes(const SeriesSet *set);

/* The inside of a Store. store.c fills it; metric_queries.c and scan.c read it. */
#pragma once

#include "catalog.h"
#include "code_cache.h"
#include "segments.h"
#include "series.h"

struct Store {
    uint64_t data_limit_bytes; /* 0 is no limit */
    uint64_t revision;
    TimeRange data;    /* of all chunks so far */
    uint64_t floor_ns; /* what came before has been dropped */
    uint64_t usage_end_ns;
    uint64_t watermark_ns; /* the highest that a chunk has stated */
    Limit passed;          /* the first limit for which an arriving chunk was left out */
    RunCatalog catalog;
    SeriesSet *series;
    SegmentSet *segments;
    CodeCache *code_cache;
    GArray *unchecked; /* the stretches that are known only from their index */
};
